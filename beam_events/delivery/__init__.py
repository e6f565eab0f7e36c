"""Rolling files: where a record goes, how it is encoded, when a file rolls and when it is published."""
