"""The options that several pipelines have."""

from dataclasses import fields

from beam_events.delivery.settings import FileSettings
from beam_events.errors import ConfigError
from pipelines.runtime.options import Kind, Option, Values

OUTPUT = Option("output", "the folder for finished files", "DIR", is_path=True)
BACKUP = Option(
    "backup",
    "log_archive's folder for loaded files; without --output, it also holds the ledger and the rejects",
    "DIR",
    is_path=True,
)
STATE = Option("state", "the ledger's folder (default: .state in the output folder)", "DIR", is_path=True)
FEED = Option("feed", "the feed's name, for ${feed} in names and for filters", "NAME")
SCHEMA = Option("schema", "an XSD, a folder of them, or none", "XSD|DIR|none", is_path=True)

RUN_OPTIONS = (
    Option("input", "files, folders or globs", "GLOB,...", Kind.LIST, is_path=True),
    Option("config", "a YAML file with any of these options; the command line wins", "FILE", is_path=True),
    Option("rejects", "the folder for rejects (default: rejected in the output folder)", "DIR", is_path=True),
    STATE,
    Option("summary", "write the run's counts here, as JSON", "FILE", is_path=True),
    FEED,
    Option(
        "salvage",
        "deliver the complete records of a file that is cut short",
        kind=Kind.BOOLEAN,
        default=False,
    ),
    Option("watch", "keep running, and take new files as they arrive", kind=Kind.BOOLEAN, default=False),
    Option(
        "settle",
        "when watching, how long a file must stay unchanged before it is taken",
        "DURATION",
        default="2s",
    ),
    Option("poll", "when watching, how often to look for files", "DURATION", default="1s"),
    Option("schedule", "a Quartz cron expression: run at these times or, with --watch, roll at them", "CRON"),
    Option("time_zone", "the schedule's time zone", "ZONE", default="UTC"),
)

FILE_OPTIONS = (
    Option(
        "output_paths", "folders that take finished files in turn, relative to --output", "DIR,...", Kind.LIST
    ),
    Option("file_name", "a file's name while it is written", "NAME", default=FileSettings.file_name),
    Option("rolled_file_name", "a finished file's name", "NAME", default=FileSettings.rolled_file_name),
    Option("frequency", "how long a file stays open (default: 15m, unless there is a schedule)", "DURATION"),
    Option("roll_size", "the largest file, before compression", "SIZE", default=FileSettings.roll_size),
    Option("roll_count", "the most records in a file", "N", Kind.NUMBER),
    Option("format", "the files' format", "xml|jsonl|avro", default=FileSettings.format),
    Option("indent", "indent the XML", kind=Kind.BOOLEAN, default=False),
    Option("compression", "compress finished files", "gz|bzip2|xz|zstd|zip"),
    Option("permissions", "the mode of finished files, such as rw-r----- or 640", "MODE"),
    Option(
        "window_by",
        "event_time gives each `frequency` of event time its own files",
        "arrival|event_time",
        default="arrival",
    ),
)


def file_settings(values: Values, pipeline: str) -> FileSettings:
    given = {
        each.name: values[each.name] for each in fields(FileSettings) if values.get(each.name) is not None
    }
    if given.get("compression") == "none":
        del given["compression"]
    return FileSettings(**given, pipeline=pipeline)


def require(values: Values, *names: str) -> None:
    for name in names:
        if not values.get(name):
            raise ConfigError(f"--{name} is required")


def schema_location(value: str | None) -> str | None:
    if value is None:
        raise ConfigError("--schema is required: give an XSD, a folder of them, or none to skip validation")
    return None if value == "none" else value
