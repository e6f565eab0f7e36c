"""The parts of the log_archive pipeline that claim files and back them up."""
