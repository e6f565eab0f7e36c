"""Finds the calls that a stylesheet makes to the library, and refuses those that cannot work."""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from lxml import etree

from beam_events.dates import DatePattern
from beam_events.errors import ConfigError
from beam_events.stroom import library
from beam_events.stroom.library import STROOM
from beam_events.xslt.expressions import XSL, Call, calls_in, expand_name, is_conditional

_NEEDS_A_HOST = {"fetch-json", "host-address", "host-name", "http-call"}
_PATTERN_PLACES = (1, 3)


class _Use(NamedTuple):
    module: str
    element: etree._Element
    call: Call

    def refusal(self, cause: str) -> ConfigError:
        return ConfigError(f"{self.module}:{self.element.sourceline}: stroom:{self.call.name} {cause}")


def library_functions(modules: Mapping[str, etree._Element], has_reference: bool) -> frozenset[str]:
    """The names of the library's functions that the modules may call. The first module is the main one."""
    uses = list(_uses(modules))
    names = frozenset(use.call.name for use in uses)
    own = {
        expand_name(function.get("name", ""), function)
        for tree in modules.values()
        for function in tree.iterfind(f"{XSL}function")
    }
    for use in uses:
        if (STROOM, use.call.name) not in own and not is_conditional(use.element):
            _check_exists(use)
            # An imported module is often shared, and much of it may never run.
            if use.module == next(iter(modules)):
                _check_can_work(use, names, has_reference)
    return library.functions() if _names_functions_at_run_time(modules) else names & library.functions()


def _uses(modules: Mapping[str, etree._Element]) -> Iterator[_Use]:
    for module, tree in modules.items():
        for element in tree.iter("*"):
            yield from (_Use(module, element, call) for call in calls_in(element) if call.uri == STROOM)


def _check_exists(use: _Use) -> None:
    if use.call.name in _NEEDS_A_HOST:
        raise use.refusal("is not supported, since a stylesheet may not call other hosts")
    if use.call.name not in library.functions():
        raise use.refusal("is not supported; define it with xsl:function, or remove the call")


def _check_can_work(use: _Use, names: frozenset[str], has_reference: bool) -> None:
    if use.call.name in library.LOOKUPS and not has_reference:
        raise use.refusal("needs reference data, and none was given")
    if use.call.name == "get" and "put" not in names:
        raise use.refusal("can read only what this stylesheet has put, and it puts nothing")
    if use.call.name == "format-date":
        for place, pattern in use.call.literals.items():
            try:
                if place in _PATTERN_PLACES:
                    DatePattern.parse(pattern)
            except ConfigError as error:
                raise use.refusal(f"cannot use the {error}") from None


def _names_functions_at_run_time(modules: Mapping[str, etree._Element]) -> bool:
    return any(
        re.search(rb"function-lookup|:evaluate\b", text) and re.search(rb"""["'{]stroom["'}]""", text)
        for text in map(etree.tostring, modules.values())
    )
