"""Stroom's XSLT functions and reference data."""
