"""One field of an event, named by a plain path such as EventSource/Client/Location/Country."""

import re
from dataclasses import dataclass

from lxml import etree

from beam_events.errors import ConfigError
from beam_events.xml.batch import Batch
from beam_events.xml.buffer import Positions
from beam_events.xml.parsing import parse
from beam_events.xml.projection import Fields, Path, Projector

_STEP = r"(?:[^\W\d][\w.-]*)"
_PATH = re.compile(rf"(?:(?:{_STEP}|\*)/)*(?:@?{_STEP}|\*)")


@dataclass(frozen=True)
class Field:
    """Local names from the event downwards, and optionally an attribute. Namespaces are ignored."""

    path: Path
    attribute: str | None = None

    @staticmethod
    def parse(text: str) -> "Field":
        if not _PATH.fullmatch(text):
            raise ConfigError(
                f"{text!r} is not a field path: write element names from the event downwards, "
                "without prefixes, as in EventSource/Client/Location/Country or EventSource/Data/@Value"
            )
        elements, _, attribute = text.partition("@")
        return Field(tuple(filter(None, elements.split("/"))), attribute or None)

    def _values(self, batch: Batch, projector: Projector) -> tuple[list[list[str]], Positions]:
        """The field's trimmed values in each distinct projection, and each record's index among those."""
        paths = frozenset({self.path})
        fields = (
            Fields(paths, attributes=frozenset({self.attribute})) if self.attribute else Fields(values=paths)
        )
        projected = projector.project(fields)
        records = parse(batch.for_libxml2(projected.distinct))
        return [self._values_in(record) for record in records], projected.of_record

    def _values_in(self, record: etree._Element) -> list[str]:
        nodes = record.iterfind("/".join(f"{{*}}{name}" for name in self.path) or ".")
        values = (node.get(self.attribute) if self.attribute else "".join(node.itertext()) for node in nodes)
        return [value.strip() for value in values if value is not None]

    def indices_by_value(self, batch: Batch, projector: Projector) -> dict[str, list[int]]:
        """For each value, case-folded, the indices of the records that have it."""
        if self not in projector.memo:
            values, of_record = self._values(batch, projector)
            folded = [{value.casefold() for value in each} for each in values]
            found = projector.memo[self] = {}
            for index, place in enumerate(of_record.tolist()):
                for value in folded[place]:
                    found.setdefault(value, []).append(index)
        return projector.memo[self]

    def first_values(self, batch: Batch, projector: Projector) -> list[str | None]:
        """For each record, the field's first value."""
        values, of_record = self._values(batch, projector)
        return [next(iter(values[place]), None) for place in of_record.tolist()]


COUNTRY_PATH = "EventSource/Client/Location/Country"
TIME_PATH = "EventTime/TimeCreated"
