"""How the log_archive pipeline runs."""
