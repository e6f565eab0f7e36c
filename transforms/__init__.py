"""The public PTransforms. docs/library.md shows how they compose."""

from beam_events.accounting import Reject
from beam_events.delivery.settings import FileSettings
from beam_events.xml.event import Event
from beam_events.xslt.stylesheet import Stylesheet
from transforms.events import FromEvents, KeepDestination, ToEvents, ToRejects
from transforms.read import ReadXmlEvents
from transforms.select import RouteEvents, SelectWithXslt, SplitByCountry
from transforms.validate import ValidateSchema
from transforms.write import WriteRollingFiles

__all__ = [
    "Event",
    "FileSettings",
    "FromEvents",
    "KeepDestination",
    "ReadXmlEvents",
    "Reject",
    "RouteEvents",
    "SelectWithXslt",
    "SplitByCountry",
    "Stylesheet",
    "ToEvents",
    "ToRejects",
    "ValidateSchema",
    "WriteRollingFiles",
]
