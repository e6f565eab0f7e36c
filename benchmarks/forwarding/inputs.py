"""One set of seeded events, saved in each of the ways that the cases need."""

import gzip
import random
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from lxml import etree
from make_events import COUNTRIES, HEAD, event

TEN_COUNTRIES = ("AUS", "GBR", "USA", "NZL", "CAN", "FRA", "DEU", "JPN", "IND", "BRA")
_PORT, _COUNTRY = re.compile(r"<Port>\d+"), re.compile(r"(?<=</Port><Location><Country>)\w+")
_OPTIONAL = re.compile(r"<(Site|Building|Room|Description|Referrer|HTTP\w+|\w+Size|RequestTime)>[^<]*</\1>")


def make_events(count: int, seed: int) -> list[str]:
    rng = random.Random(seed)
    countries = rng.choices(list(COUNTRIES), list(COUNTRIES.values()), k=count)
    return [event(rng, number, country, valid=True) for number, country in enumerate(countries)]


@dataclass(frozen=True)
class Input:
    files: int = 8
    is_indented: bool = False
    is_gzipped: bool = False
    invalid: float = 0
    has_ten_countries: bool = False
    is_varied: bool = False
    """Optional elements come and go independently, so that the events have tens of thousands of forms."""
    share: float = 1
    """Of the events."""

    def vary(self, events: Sequence[str]) -> list[str]:
        rng = random.Random(0)
        varied = list(events[: int(len(events) * self.share)])
        if self.invalid:
            varied = [
                _PORT.sub("<Port>none", each, 1) if rng.random() < self.invalid else each for each in varied
            ]
        if self.has_ten_countries:
            varied = [_COUNTRY.sub(rng.choice(TEN_COUNTRIES), each, 1) for each in varied]
        return [_with_another_form(each, rng) for each in varied] if self.is_varied else varied

    def write(self, events: Sequence[str], folder: Path) -> None:
        folder.mkdir()
        for index in range(self.files):
            some = events[len(events) * index // self.files : len(events) * (index + 1) // self.files]
            path = folder / f"events-{index:05}.xml"
            with gzip.open(f"{path}.gz", "wb", 6) if self.is_gzipped else path.open("wb") as file:
                file.write(HEAD.encode())
                file.writelines(_indented(some) if self.is_indented else map(str.encode, some))
                file.write(b"</Events>\n")


def _with_another_form(event: str, rng: random.Random) -> str:
    data = "".join(f'<Data Name="k{n}" Value="{rng.getrandbits(32):x}"/>' for n in range(rng.randrange(4)))
    event = _OPTIONAL.sub(lambda element: element[0] * (rng.random() < 0.8), event)
    return event.replace("</Resource>", f"{data}</Resource>")


def _indented(events: Sequence[str]) -> Iterator[bytes]:
    for each in map(etree.fromstring, events):
        etree.indent(each, "  ", level=1)
        yield b"  %b\n" % etree.tostring(each, encoding="utf-8")
