"""Positional (fixed-width) text: a layout, a cutter that finds whole records, and a parser that types them.

    layout = load_layout("layout.yaml")
    for block in survey(stream, layout):
        parsed = parse_block(block, layout)

When `layout.transcode_from` names an encoding, the stream must first be transcoded from it to UTF-8.
"""

from beam_events.positional.column import Column
from beam_events.positional.cutter import Block, Position, cut_blocks
from beam_events.positional.layout import Layout
from beam_events.positional.layout_file import load_layout, read_layout
from beam_events.positional.parser import BadRecord, Parsed, parse_block, parse_records, survey

__all__ = [
    "BadRecord",
    "Block",
    "Column",
    "Layout",
    "Parsed",
    "Position",
    "cut_blocks",
    "load_layout",
    "parse_block",
    "parse_records",
    "read_layout",
    "survey",
]
