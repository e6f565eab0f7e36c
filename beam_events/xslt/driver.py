"""Writes the module that imports the `stroom:` library and the stylesheet, and that runs batches."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from lxml import etree

from beam_events.errors import ConfigError
from beam_events.stroom import library
from beam_events.stroom.date_reading import describe_pattern
from beam_events.xml.parsing import parse
from beam_events.xslt.expressions import XSL, expand_name
from beam_events.xslt.stylesheet import Stylesheet


def write_driver(stylesheet: Stylesheet, main: Path, token: str) -> Path:
    """`main` is the stylesheet's copy. It is imported last, so its own functions outrank the library's."""
    driver = parse(Path(__file__).with_suffix(".xsl").read_bytes().replace(b"TOKEN", token.encode()))
    modules = [*(library.modules() if stylesheet.functions else ()), main]
    driver[:0] = [etree.Element(f"{XSL}import", href=module.as_uri()) for module in modules]
    for result in driver.iterfind(f"{XSL}function[@cache]/{XSL}sequence"):
        result.set("select", "".join(_branches(stylesheet.date_patterns)) + "()")
    root = stylesheet.bundle.tree(stylesheet.path)
    if (mode := root.get("default-mode", "#unnamed").strip()) != "#unnamed":
        driver.set("default-mode", "Q{{{}}}{}".format(*expand_name(mode, root)))
    path = main.parent.with_name("driver.xsl")
    path.write_bytes(etree.tostring(driver))
    return path


def _branches(patterns: Iterable[str]) -> Iterator[str]:
    for pattern in patterns:
        with suppress(ConfigError):  # in an imported module, where it matters only if it is reached
            plan = describe_pattern(pattern)
            texts = (text.replace("'", "''") for text in (pattern, plan["regex"], plan["replacement"]))
            yield "if ($pattern eq '{}') then replace($text, '{}', '{}') else ".format(*texts)
