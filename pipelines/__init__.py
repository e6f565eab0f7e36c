"""Runnable programs: options in, transforms connected."""
