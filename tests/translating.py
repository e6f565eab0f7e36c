"""What the tests of `translate` share: a small job whose events say which line and which edition made them."""

import json
import re
from dataclasses import dataclass
from pathlib import Path

from lxml import etree

from pipelines import cli, multigeo, translate
from pipelines.runtime.main import main
from tests.support import SCHEMA, ready_files, rejects_in, write


def splitter(body):
    return f'<dataSplitter xmlns="data-splitter:3" version="3.0">{body}</dataSplitter>'


CSV = splitter(
    '<split delimiter="\\n" maxMatch="1"><group><split delimiter=","><var id="h"/></split></group></split>'
    '<split delimiter="\\n"><group value="$1">'
    '<split delimiter=","><data name="$h$1" value="$1"/></split></group></split>'
)
HEADING = "id,country,port\n"


def xslt(templates, namespace="records:2"):
    return (
        '<xsl:stylesheet version="3.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform" xmlns:stroom="stroom" '
        f'xmlns="event-logging:3" xpath-default-namespace="{namespace}" expand-text="yes" '
        f'exclude-result-prefixes="stroom">{templates}</xsl:stylesheet>'
    )


def to_events(text="'old'", each="$id", country="$country", port="$port"):
    """Each argument is XPath. A record gives an event for each item of `each`, which is `.` in the others."""
    fields = "".join(
        f"""<xsl:variable name="{name}" select="string(record/data[@name='{name}']/@value)"/>"""
        for name in ("id", "country", "port")
    )
    return xslt(
        f'<xsl:template match="records">{fields}<Events Version="1.0"><xsl:for-each select="{each}"><Event>'
        "<EventTime><TimeCreated>2026-03-01T09:00:00Z</TimeCreated></EventTime><EventSource><Client>"
        f"<HostName>pc</HostName><Port>{{{port}}}</Port><Location><Country>{{{country}}}</Country></Location>"
        "</Client><User><Id>{.}</Id></User></EventSource><EventDetail><TypeId>T</TypeId>"
        f"<Description>{{{text}}}</Description></EventDetail></Event></xsl:for-each></Events></xsl:template>"
    )


def events_in(folder):
    """Each event as `id:description`."""
    roots = [etree.parse(path).getroot() for path in ready_files(folder)]
    return [
        f"{each.findtext('.//{*}Id')}:{each.findtext('.//{*}Description')}" for root in roots for each in root
    ]


def values_in(folder):
    """Each `records:2` record as its values, joined by commas."""
    roots = [etree.parse(path).getroot() for path in ready_files(folder)]
    return [",".join(data.get("value", "") for data in record) for root in roots for record in root]


@dataclass
class Job:
    """Runs the commands in this process."""

    folder: Path

    def __post_init__(self):
        self.logs, self.events, self.out = (self.folder / name for name in ("logs", "events", "out"))
        self.logs.mkdir()
        self.file("splitter.xml", CSV)
        self.file("a.xsl", to_events())

    def file(self, name, content):
        return write(self.folder / name, content)

    def log(self, content, name="a.log"):
        with open(self.logs / name, "ab") as file:
            file.write(content if isinstance(content, bytes) else content.encode())
        return self.logs / name

    def parse(self, *arguments):
        parser = () if "--parser" in arguments else ("--splitter", self.folder / "splitter.xml")
        places = ("--input", self.logs, "--output", self.events)
        return self._run(
            lambda given: main(translate.PROGRAM, given), *places, "--schema=none", *parser, *arguments
        )

    def translate(self, *arguments):
        return self.parse("--xslt", self.folder / "a.xsl", "--schema", SCHEMA, *arguments)

    def forward(self, *arguments):
        places = ("--input", self.events, "--output", self.out, "--countries=AUS,GBR", "--schema=none")
        return self._run(lambda given: main(multigeo.PROGRAM, given), *places, *arguments)

    def reprocess(self, *arguments, output=None):
        return self._run(cli.main, "reprocess", "--output", output or self.events, *arguments)

    def rerun(self, *arguments, output=None):
        return self.reprocess("--all", "--export_again", *arguments, output=output)

    def rejects(self):
        return rejects_in(self.events / "rejected")

    def _run(self, command, *arguments):
        """Returns how many records were read, written and rejected."""
        assert command([*map(str, arguments), "--summary", str(self.folder / "summary.json")]) == 0
        self.summary = json.loads((self.folder / "summary.json").read_text())
        for each in self.summary["destinations"].values():
            assert each["read"] == each["written"] + each["not_selected"] + each["rejected"]
        return tuple(self.summary[name] for name in ("read", "written", "rejected"))


def open_rejects(output, capsys):
    capsys.readouterr()
    assert cli.main(["errors", "--output", str(output), "--json"]) == 0
    return json.loads(capsys.readouterr().out)["open"]


def without_space(text):
    return re.sub(r"\s", "", text)
