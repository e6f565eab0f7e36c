"""Positional (fixed-width) text: a layout, a cutter that finds whole records, and a parser that types them."""

from beam_events.positional.column import Column
from beam_events.positional.layout import Layout
from beam_events.positional.layout_file import load_layout
from beam_events.positional.parser import parse_records
from beam_events.positional.reader import PositionalFormat

__all__ = ["Column", "Layout", "PositionalFormat", "load_layout", "parse_records"]
