"""Reads what Saxon returned for one document: a root and its records, or a reason to reject."""

import re
from typing import NamedTuple

from beam_events.errors import UnreadableInput
from beam_events.xml.controls import holds_controls, mask_controls
from beam_events.xml.parsing import Checker
from beam_events.xml.prolog import MISCELLANY, read_prolog
from beam_events.xml.root import Root
from beam_events.xml.splitter import Split
from beam_events.xslt.saxon import Result

# Stroom takes a message's severity from its first element. A plain message is only logged here.
_SEVERE = re.compile(r"\s*<(?:[\w.-]+:)?(error|fatal)\b", re.IGNORECASE)


class Output(NamedTuple):
    root: Root | None = None
    records: tuple[bytes, ...] = ()
    has_controls: bool = False
    error: str | None = None


def read_result(result: Result, checker: Checker) -> Output:
    if result.error:
        said = (
            f": {' '.join(result.messages[-1].split())}"
            if result.messages and "XTMM9000" in result.error
            else ""
        )
        return Output(error=result.error + said)
    for message in filter(_SEVERE.match, result.messages):
        return Output(error=f"xsl:message: {' '.join(re.sub(r'<[^>]*>', ' ', message).split())}")
    if MISCELLANY.fullmatch(result.output):
        return Output()
    try:
        return _read_document(result.output, checker)
    except UnreadableInput:
        shown = result.output.partition(b"?>")[2].strip()[:60].decode(errors="replace")
        return Output(error=f"the stylesheet's output is not one root element with events in it: {shown!r}")


def _read_document(document: bytes, checker: Checker) -> Output:
    prolog = read_prolog(document)
    split = Split(document[prolog.end :], prolog.root.name, final=True)
    if prolog.is_empty and MISCELLANY.fullmatch(document, prolog.end):
        return Output()
    if split.problems:
        shown = split.records()[min(split.problems)][:60].decode(errors="replace")
        return Output(error=f"the stylesheet's output has text outside any event: {shown!r}")
    if not split.closed or not MISCELLANY.fullmatch(document, prolog.end + split.position):
        raise UnreadableInput
    records = split.records()
    has_controls = any(map(holds_controls, records))
    checked = prolog.root.wrap(map(mask_controls, records) if has_controls else records)
    if error := checker.first_error(checked):
        return Output(error=f"the stylesheet's output is malformed: {error}")
    return Output(prolog.root, tuple(records), has_controls)
