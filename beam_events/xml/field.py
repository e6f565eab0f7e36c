"""One field of an event, named by a plain path such as EventSource/Client/Location/Country."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from beam_events.errors import ConfigError
from beam_events.xml.batch import Batch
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

    def _grouped(self, batch: Batch, projector: Projector) -> Iterator[tuple[list[str], list[int]]]:
        """The field's trimmed values, and the indices of the records that have just those."""
        paths = frozenset({self.path})
        fields = (
            Fields(paths, attributes=frozenset({self.attribute})) if self.attribute else Fields(values=paths)
        )
        groups = projector.groups(fields)
        steps = "/".join(f"{{*}}{name}" for name in self.path) or "."
        for record, indices in zip(parse(batch.for_libxml2(groups)), groups.values(), strict=True):
            found = record.iterfind(steps)
            values = (
                node.get(self.attribute) if self.attribute else "".join(node.itertext()) for node in found
            )
            yield [value.strip() for value in values if value is not None], indices

    def indices_by_value(self, batch: Batch, projector: Projector) -> dict[str, list[int]]:
        """For each value, case-folded, the indices of the records that have it."""
        if self not in projector.memo:
            found = projector.memo[self] = {}
            for values, indices in self._grouped(batch, projector):
                for value in {value.casefold() for value in values}:
                    found.setdefault(value, []).extend(indices)
        return projector.memo[self]

    def first_values(self, batch: Batch, projector: Projector) -> list[str | None]:
        """For each record, the field's first value."""
        firsts: list[str | None] = [None] * len(batch)
        for values, indices in self._grouped(batch, projector):
            for index in indices if values else ():
                firsts[index] = values[0]
        return firsts


COUNTRY_PATH = "EventSource/Client/Location/Country"
TIME_PATH = "EventTime/TimeCreated"
