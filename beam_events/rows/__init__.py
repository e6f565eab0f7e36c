"""Typed rows in Arrow batches: the element that tables are loaded from, and its encodings in files."""
