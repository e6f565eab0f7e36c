"""The options of the pipelines that run stylesheets: what a feed says, and what `stroom:` functions read."""

from collections.abc import Callable

from beam_events.inputs.feed import Feed
from beam_events.inputs.meta import FEED, overlay
from beam_events.inputs.model import Format
from beam_events.stroom.reference import ReferenceData
from beam_events.units import parse_duration
from beam_events.xslt.stylesheet import Stylesheet
from pipelines.runtime.options import Kind, Option, Values

PARAMETERS = Option("parameters", "values for the stylesheets' parameters", "NAME=VALUE,...", Kind.PAIRS)
RESOURCES = Option(
    "resources", "files that a stylesheet reads by a computed name", "FILE,...", Kind.LIST, is_path=True
)
STROOM_OPTIONS = (
    PARAMETERS,
    RESOURCES,
    Option("reference", "reference-data:2 files for stroom:lookup", "GLOB,...", Kind.LIST, is_path=True),
    Option("dictionaries", "a folder of text files for stroom:dictionary", "DIR", is_path=True),
    Option("meta", "metadata for stroom:meta; a .meta file overrides it", "KEY=VALUE,...", Kind.PAIRS),
    Option("pipeline_name", "what stroom:pipeline-name gives (default: this pipeline's name)", "NAME"),
    Option("encoding", "the inputs' encoding (default: UTF-8, or what an XML file declares)", "NAME"),
)
LAST_LINE_WAIT = Option(
    "last_line_wait",
    "how long after a file's last change a line that looks half written is taken as it is",
    "DURATION",
    default="5m",
)


def feed(format: Format, values: Values) -> Feed:
    return Feed(
        format,
        overlay(values["meta"] or {}, {FEED: values["feed"]} if values["feed"] else {}),
        values["encoding"],
        parse_duration(values.get(LAST_LINE_WAIT.name, LAST_LINE_WAIT.default)),
        is_live=bool(values["watch"] or values["schedule"]),
    )


def stylesheet_loader(values: Values, pipeline: str) -> Callable[[str, Values], Stylesheet]:
    """The loader takes a path, and any parameters and resources that are for that stylesheet alone."""
    reference = ReferenceData(values["reference"]) if values["reference"] else None

    def load(path: str, own: Values) -> Stylesheet:
        return Stylesheet(
            path,
            (values["parameters"] or {}) | own.get("parameters", {}),
            [*(values["resources"] or ()), *own.get("resources", ())],
            reference=reference,
            pipeline=values["pipeline_name"] or pipeline,
            dictionaries=values["dictionaries"],
        )

    return load
