"""Validating events against XML schemas."""

import os
from collections.abc import Iterable, Mapping
from functools import cache, partial
from typing import Any

import apache_beam as beam

from beam_events.xml.batch import Batch
from beam_events.xml.schemas import Schemas
from beam_events.xml.validator import Validator
from transforms.step import Location, PCollection, Work, apply_to


class ValidateSchema(beam.PTransform):
    """Validates each event, alone under its root, and rejects those that fail.

    `schema` is an XSD or a folder of them; `by_destination` overrides it, and None skips validation.
    The schemas are compiled here, and travel with their imports. Bounded or unbounded input, windows
    kept, safe to retry.
    """

    def __init__(
        self, schema: Location | None, by_destination: Mapping[str, Location | None] | None = None
    ) -> None:
        super().__init__()
        load = cache(Schemas)
        self._default = load(os.fspath(schema)) if schema else None
        self._by_destination = {
            name: load(os.fspath(location)) if location else None
            for name, location in (by_destination or {}).items()
        }

    def expand(self, batches: PCollection) -> PCollection:
        return batches | "Validate" >> apply_to(
            Batch, partial(_validation, self._default, self._by_destination)
        )

    def display_data(self) -> dict[str, str]:
        return {"schema": self._default.location if self._default else "none"}


def _validation(default: Schemas | None, by_destination: Mapping[str, Schemas | None]) -> Work:
    validator_for = cache(Validator)

    def validate(batch: Batch) -> Iterable[Any]:
        schemas = by_destination.get(batch.destination or "", default)
        return validator_for(schemas).validate(batch) if schemas else (batch,)

    return validate
