"""Reads what Saxon returned for one document: a root and its records, or a reason to reject."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

from beam_events.errors import UnreadableInput
from beam_events.xml.controls import holds_controls, mask_controls
from beam_events.xml.parsing import Checker
from beam_events.xml.prolog import MISCELLANY, read_prolog
from beam_events.xml.root import Root
from beam_events.xml.splitter import Split
from beam_events.xml.syntax import START_TAG
from beam_events.xslt.documents import Result

# Stroom takes a message's severity from its first element. A plain message is only logged here.
_SEVERE = re.compile(r"\s*<(?:[\w.-]+:)?(error|fatal)\b", re.IGNORECASE)


class Output(NamedTuple):
    root: Root | None = None
    records: tuple[bytes, ...] = ()
    has_controls: bool = False
    error: str | None = None


def read_results(results: Sequence[Result], checker: Checker) -> list[Output]:
    """As `read_result` for each, but outputs with the same root are split and checked together."""
    outputs: dict[int, Output] = {}
    by_tag: dict[bytes, list[int]] = {}
    tag = b""
    for index, result in enumerate(results):
        if not (tag and result.output.startswith(tag)):
            tag = match[0] if (match := START_TAG.match(result.output)) else b""
        if tag and not result.error and not any(map(_SEVERE.match, result.messages)):
            by_tag.setdefault(tag, []).append(index)
    for tag, indices in by_tag.items():
        together = _read_together(tag, [results[index].output for index in indices], checker)
        outputs.update(zip(indices, together, strict=False))
    return [outputs.get(index) or read_result(result, checker) for index, result in enumerate(results)]


def _read_together(tag: bytes, documents: list[bytes], checker: Checker) -> list[Output]:
    """Nothing, if any of the documents needs a closer look."""
    if tag.endswith(b"/>"):
        return [Output()] * len(documents) if set(documents) == {tag} else []
    root = Root.of(tag)
    end_tag = root.end_tag
    if (
        root.is_an_event
        or len(documents) == 1
        or not all(document.endswith(end_tag) for document in documents)
    ):
        return []
    bodies = [document[len(tag) : -len(end_tag)] for document in documents]
    joined = b"".join((*bodies, end_tag))
    split, edges = Split(joined, root.name, final=True), list(accumulate(map(len, bodies), initial=0))
    # With escaping disabled, a comment or an instruction could run from one output into the next.
    if split.problems or split.position != len(joined) or b"<!--" in joined or b"<?" in joined:
        return []
    firsts = [bisect_right(split.ends, edge) for edge in edges]
    straddles = (
        first < len(split.starts) and split.starts[first] < edge
        for first, edge in zip(firsts, edges, strict=True)
    )
    if any(straddles) or checker.first_error(tag + joined):
        return []
    records = split.records()
    # None has a control character, or libxml2 would have refused it.
    return [Output(root, tuple(records[first:after])) for first, after in pairwise(firsts)]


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
        shown = result.output.strip()[:60].decode(errors="replace")
        return Output(error=f"the stylesheet's output is not one root element with events in it: {shown!r}")


def _read_document(document: bytes, checker: Checker) -> Output:
    prolog = read_prolog(document)
    if prolog.root.is_an_event:
        return Output(
            error="the stylesheet's output is an <Event> with no root; it must copy or make <Events> too"
        )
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
