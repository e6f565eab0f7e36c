"""libxml2, set up so that it reads nothing but the bytes that it is given."""

import re
from typing import Any

from lxml import etree

_POSITION = re.compile(r",? line \d+(, column \d+)?( \(<string>, line \d+\))?")


class _NoTree:
    """A parser target with no callbacks: checking is twice as fast when no tree is built."""

    def close(self) -> None:
        pass


def new_parser(**options: Any) -> "etree.XMLParser[etree._Element]":
    # huge_tree lifts the 10 MB limit on a text node. The splitter bounds the size instead.
    parser: etree.XMLParser[etree._Element] = etree.XMLParser(
        resolve_entities="internal", no_network=True, huge_tree=True, collect_ids=False, **options
    )
    return parser


def parse(document: bytes, **options: Any) -> etree._Element:
    """For documents that a Checker has passed. It lets pass a namespace that is no valid URI, so this must too."""
    return etree.fromstring(document, new_parser(recover=True, **options))


class Checker:
    """Finds what is wrong with documents. It keeps an error log, so one thread uses it at a time."""

    def __init__(self, schema: etree.XMLSchema | None = None) -> None:
        self._parser = new_parser(target=_NoTree(), schema=schema)

    def first_error(self, document: bytes) -> str | None:
        failure = None
        try:
            etree.fromstring(document, self._parser)
        except etree.XMLSyntaxError as error:
            failure = str(error)
        # With a target, schema errors and unbound prefixes are logged but not raised.
        for entry in self._parser.error_log:
            if entry.level >= etree.ErrorLevels.ERROR and not entry.type_name.startswith("WAR_"):
                failure = entry.message
                break
        # The line would count from the root tag that we added, not from the start of the file.
        return failure and " ".join(_POSITION.sub("", failure).split())
