"""Translating records into events."""

from collections.abc import Sequence
from functools import partial

import apache_beam as beam

from beam_events.errors import ConfigError
from beam_events.translation import Translator
from beam_events.xml.batch import Batch
from beam_events.xml.schemas import Schemas
from beam_events.xslt import saxon
from beam_events.xslt.selector import XsltSelector
from beam_events.xslt.stylesheet import Stylesheet
from transforms.select import StylesheetLike
from transforms.step import Location, PCollection, apply_to


class Translate(beam.PTransform):
    """Runs each record through `stylesheets` in turn, and validates the events that come out against `schema`.

    A reject holds the record as it was in its file, wherever it failed. Each event is traced to its record,
    which lets a rerun supersede it. Bounded or unbounded input, windows kept, safe to retry.
    """

    def __init__(self, stylesheets: Sequence[StylesheetLike] = (), schema: Location | None = None) -> None:
        super().__init__()
        if isinstance(stylesheets, str):
            raise ConfigError("stylesheets must be a list")
        self._stylesheets = [
            each if isinstance(each, Stylesheet) else Stylesheet(each) for each in stylesheets
        ]
        for stylesheet in self._stylesheets:
            saxon.check_compiles(stylesheet)
        self._schemas = Schemas(schema) if schema else None

    def expand(self, batches: PCollection) -> PCollection:
        links, schemas = [partial(XsltSelector, each) for each in self._stylesheets], self._schemas
        return batches | "Translate" >> apply_to(Batch, lambda: Translator(links, schemas).translate)

    def display_data(self) -> dict[str, str]:
        return {"stylesheets": ", ".join(each.path for each in self._stylesheets)}
