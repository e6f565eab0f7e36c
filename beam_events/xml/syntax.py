"""The few pieces of XML syntax that are needed to work on records as bytes."""

import re

SPACE = b" \t\r\n"
NAME = rb"[A-Za-z_:\x80-\xff][^\s<>/=\"']*+"
ATTRIBUTE = re.compile(rb"""\s++(%b)\s*+=\s*+("[^<"]*+"|'[^<']*+')""" % NAME)
START_TAG = re.compile(
    rb"""<(?P<name>%b)(?P<attributes>(?:\s++%b\s*+=\s*+(?:"[^<"]*+"|'[^<']*+'))*+)\s*+(?P<empty>/?)>"""
    % (NAME, NAME)
)
UNPARSED = rb"<!--(?s:.*?)(?:-->|\Z)|<!\[CDATA\[(?s:.*?)(?:\]\]>|\Z)|<\?(?s:.*?)(?:\?>|\Z)"
"""Comments, CDATA sections and processing instructions, in which nothing is a tag or a reference.

One that is never closed runs to the end, so that a search passes over it only once.
"""


def is_namespace_declaration(attribute: bytes) -> bool:
    return attribute == b"xmlns" or attribute.startswith(b"xmlns:")
