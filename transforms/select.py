"""Choosing the destinations of each event."""

import os
from collections.abc import Callable, Mapping, Sequence
from functools import partial

import apache_beam as beam

from beam_events.delivery.settings import check_destinations
from beam_events.errors import ConfigError
from beam_events.routing import CountrySelector, Router, Selector
from beam_events.stroom.reference import ReferenceData
from beam_events.xml.batch import Batch
from beam_events.xml.field import COUNTRY_PATH, Field
from beam_events.xslt import saxon
from beam_events.xslt.selector import XsltSelector
from beam_events.xslt.stylesheet import Stylesheet
from transforms.step import PCollection, apply_to

StylesheetLike = Stylesheet | str | os.PathLike[str]


class RouteEvents(beam.PTransform):
    """Offers each event to every destination, which selects by a stylesheet or by a country.

    Batches come out marked with their destination. Events that none selects are counted, and go to the
    destination `leftover` if that is given. Bounded or unbounded input, windows kept, safe to retry.
    """

    def __init__(
        self,
        stylesheets: Mapping[str, Stylesheet] | None = None,
        countries: Mapping[str, str] | None = None,
        *,
        country_path: str = COUNTRY_PATH,
        leftover: str | None = None,
        fast_path: bool = True,
    ) -> None:
        super().__init__()
        stylesheets, countries, field = stylesheets or {}, countries or {}, Field.parse(country_path)
        if not (stylesheets or countries):
            raise ConfigError("give at least one destination")
        self.destinations = (*stylesheets, *countries, *([leftover] if leftover else []))
        check_destinations(self.destinations)
        self._leftover = leftover
        self._selectors: dict[str, Callable[[], Selector]] = {}
        for name, stylesheet in stylesheets.items():
            saxon.check_compiles(stylesheet)
            self._selectors[name] = partial(XsltSelector, stylesheet, fast_path)
        for name, country in countries.items():
            self._selectors[name] = partial(CountrySelector, country, field)

    def expand(self, batches: PCollection) -> PCollection:
        selectors, leftover = self._selectors, self._leftover
        return batches | "Route" >> apply_to(Batch, lambda: Router(selectors, leftover).route)

    def display_data(self) -> dict[str, str]:
        return {"destinations": ", ".join(self.destinations)}


class SelectWithXslt(RouteEvents):
    """Runs a stylesheet on each event, under a copy of its root. It may drop, rewrite or multiply the event.

    Give a stylesheet for each destination, or just one, which leaves the destination as it is. A dynamic
    error rejects one event. The stylesheets are compiled here, and travel with their imports.
    `parameters` and `reference`, which stroom:lookup reads, are for the stylesheets given as paths.
    """

    def __init__(
        self,
        stylesheets: StylesheetLike | Mapping[str, StylesheetLike],
        parameters: Mapping[str, str] | None = None,
        *,
        reference: ReferenceData | None = None,
        leftover: str | None = None,
        fast_path: bool = True,
    ) -> None:
        named = stylesheets if isinstance(stylesheets, Mapping) else {"": stylesheets}
        loaded = {
            name: each if isinstance(each, Stylesheet) else Stylesheet(each, parameters, reference=reference)
            for name, each in named.items()
        }
        super().__init__(loaded, leftover=leftover, fast_path=fast_path)


class SplitByCountry(RouteEvents):
    """Gives each event the destination named as its country, matched whole, trimmed and in any case.

    The rest go to the destination `leftover`. With None, they are only counted.
    """

    def __init__(
        self, countries: Sequence[str], *, path: str = COUNTRY_PATH, leftover: str | None = "other"
    ) -> None:
        if isinstance(countries, str):
            raise ConfigError("countries must be a list of names")
        super().__init__(countries={name: name for name in countries}, country_path=path, leftover=leftover)
