"""Where in the backup folder a file goes."""

import glob
import os
from collections.abc import Callable, Sequence
from pathlib import Path

from beam_events.delivery.names import variations
from beam_events.errors import ConfigError
from beam_events.inputs.listing import is_remote


class BackupPlaces:
    """The backup keeps the folders below those that the inputs name, so that host1/app.log says whose it is."""

    def __init__(self, backup: str, patterns: Sequence[str]) -> None:
        for location in filter(is_remote, (backup, *patterns)):
            raise ConfigError(f"{location}: files are moved, so input and backup must be local or mounted")
        self.folder = Path(backup).resolve()
        self._roots = sorted(map(_root, patterns), key=lambda root: len(root.parts))
        if self.folder.exists() and not self.folder.is_dir():
            raise ConfigError(f"--backup must name a folder, and {backup} is a file")
        for root in self._roots:
            if root.is_relative_to(self.folder):
                raise ConfigError(f"the input {root} lies in the backup folder, so it would be loaded again")

    def choose(self, path: str, is_taken: Callable[[str], bool]) -> str:
        """The file's own name if that is free, or else app_2.log, app_3.log and so on."""
        file = Path(path)
        root = next((root for root in self._roots if file.is_relative_to(root)), file.parent)
        wanted = self.folder / file.relative_to(root)
        names = (str(wanted.with_name(name)) for name in variations(wanted.name))
        return next(name for name in names if not (is_taken(name) or os.path.lexists(name)))


def _root(pattern: str) -> Path:
    while not os.path.isdir(pattern) and glob.has_magic(os.path.dirname(pattern)):
        pattern = os.path.dirname(pattern)
    return Path(pattern if os.path.isdir(pattern) else os.path.dirname(pattern)).resolve()
