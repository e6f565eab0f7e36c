"""Beam's --setup_file needs this file. The metadata is in pyproject.toml."""

from setuptools import setup

setup()
