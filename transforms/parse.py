"""Stroom's parsers. Each reads files into batches of XML records, and takes the options of `ReadFiles`."""

import os
from typing import Any

from beam_events.data_splitter import DataSplitter, load_config
from beam_events.json_xml import JsonParser
from beam_events.text.format import TextFormat
from beam_events.xml.fragments import FragmentFormat
from transforms.read import Inputs, ReadFiles
from transforms.step import Location


class ReadWithDataSplitter(ReadFiles):
    """Turns text into `records:2` XML, as a Data Splitter 3 `config` says. Unmatched text is rejected."""

    def __init__(self, inputs: Inputs = None, *, config: Location, **options: Any) -> None:
        super().__init__(TextFormat(DataSplitter(load_config(os.fspath(config)))), inputs, **options)


class ReadJson(ReadFiles):
    """Turns JSON into Stroom's XML vocabulary. A malformed value is rejected alone."""

    def __init__(self, inputs: Inputs = None, *, add_root_object: bool = True, **options: Any) -> None:
        super().__init__(TextFormat(JsonParser(add_root_object)), inputs, **options)


class ReadXmlFragments(ReadFiles):
    """Reads elements that have no root, and puts them under that of `wrapper`, or else under `records`."""

    def __init__(self, inputs: Inputs = None, *, wrapper: Location | None = None, **options: Any) -> None:
        super().__init__(
            FragmentFormat.wrapped_in(os.fspath(wrapper) if wrapper else None), inputs, **options
        )
