"""The failures that users can act on. Any other exception is a bug or an outage, and fails the run."""


class ConfigError(ValueError):
    """An option, stylesheet, schema or layout is wrong. One line: the file, the position and the cause."""


class UnreadableInput(Exception):
    """A whole input cannot be read as it stands. Nothing is delivered from it, and the next run tries again."""


class CutShort(UnreadableInput):
    """An input ends too early. It may still be arriving."""


class RunFailed(Exception):
    """The run cannot go on, for a cause that needs no traceback to explain it."""


class InputChanged(RunFailed):
    """An input changed between the two passes over it. Another try may well succeed."""


class Unproven(Exception):
    """A shortcut cannot be shown to be safe, so the work is done in full. The message says why."""
