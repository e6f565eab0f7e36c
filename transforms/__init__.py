"""The public PTransforms. docs/library.md shows how they compose.

Each is imported on first use, so that a job on XML does not load the SQL libraries, nor the other way round.
"""

from importlib import import_module
from typing import Any

_NAMES_BY_MODULE = {
    "beam_events.accounting": ("Reject",),
    "beam_events.delivery.settings": ("Delivery", "FileSettings"),
    "beam_events.messages.format": ("MessageFormat",),
    "beam_events.messages.single": ("Message",),
    "beam_events.streams.catalog": ("Catalog",),
    "beam_events.xml.event": ("Event",),
    "beam_events.xslt.stylesheet": ("Stylesheet",),
    "transforms.events": ("FromEvents", "KeepDestination", "MapEvents", "ToEvents", "ToRejects"),
    "transforms.kafka": ("CommitOffsets", "ReadFromKafka", "WriteToKafka"),
    "transforms.messages": ("FromMessages", "ToMessages"),
    "transforms.monitoring": (
        "KeepSystemEvents",
        "MapEventTypes",
        "StoreEvents",
        "VerifyEvents",
        "WriteToEventsTable",
    ),
    "transforms.parse": ("ReadJson", "ReadWithDataSplitter", "ReadXmlFragments"),
    "transforms.positional": ("ParsePositional", "ToRows"),
    "transforms.read": ("ReadFiles", "ReadXmlEvents"),
    "transforms.select": ("RouteEvents", "SelectWithXslt", "SplitByCountry"),
    "transforms.sql": ("LoadTable", "WriteToSql"),
    "transforms.streams": (
        "BuildEvents",
        "FormatEvents",
        "FromStreamRows",
        "MapStreamEvents",
        "ToStreamDicts",
        "ToStreamRows",
        "WriteEventFiles",
    ),
    "transforms.translate": ("Translate",),
    "transforms.validate": ("ValidateSchema",),
    "transforms.watch": ("ReadWatched", "WatchFiles"),
    "transforms.commit": ("CommitEachWindow",),
    "transforms.write": ("WriteRollingFiles",),
}
_MODULES = {name: module for module, names in _NAMES_BY_MODULE.items() for name in names}
__all__ = sorted(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'transforms' has no attribute {name!r}")
    return getattr(import_module(_MODULES[name]), name)


def __dir__() -> list[str]:
    return __all__
