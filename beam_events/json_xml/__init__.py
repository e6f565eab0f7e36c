"""JSON in Stroom's XML vocabulary: `JsonParser` reads it, and `to_json` turns it back."""

from beam_events.json_xml.parser import JsonParser
from beam_events.json_xml.vocabulary import NAMESPACE
from beam_events.json_xml.writer import to_json

__all__ = ["NAMESPACE", "JsonParser", "to_json"]
