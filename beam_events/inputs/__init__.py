"""Input files of any format: opening them, surveying them, and reading them in ranges."""
