"""Stroom's Data Splitter 3: `DataSplitter(load_config(path))` is a `Parser` of raw text."""

from beam_events.data_splitter.config import Config
from beam_events.data_splitter.draft import ROOT_TAG
from beam_events.data_splitter.loading import load_config, parse_config
from beam_events.data_splitter.splitter import DataSplitter
from beam_events.text.items import START, Boundary, Parser, Record, Reject

__all__ = [
    "ROOT_TAG",
    "START",
    "Boundary",
    "Config",
    "DataSplitter",
    "Parser",
    "Record",
    "Reject",
    "load_config",
    "parse_config",
]
