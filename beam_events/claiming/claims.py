"""Claims: a file is renamed into a hidden folder beside it, and a note in the state folder says so.

Beside it, because only a rename within one file system takes an open writer along. The note comes before the
rename and goes after the backup, so a crash can leave a note without a file, but never the reverse.
"""

import os
import time
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from beam_events import disk
from beam_events.claiming.notes import read_note, write_note


@dataclass(frozen=True)
class Claim:
    id: str
    """Never repeats, so a file that comes later under the same name is a new input, whatever it holds."""
    original: str
    backup: str
    """Where the file will end up. The ledger and the rejects know it by this name from the start."""
    device: int

    @property
    def staged(self) -> Path:
        original = Path(self.original)
        return original.parent / f".claimed-{self.id}" / original.name


class Claims:
    """The caller holds the run's lock."""

    def __init__(self, state: Path) -> None:
        self._folder = state / "claimed"

    def recover(self) -> list[Claim]:
        """The claims that earlier runs left, oldest first. Those that hold no file are cleared."""
        found = []
        for note in sorted(self._folder.glob("*.json")):
            claim = read_note(note, Claim)
            with suppress(FileNotFoundError):
                if claim.staged.exists():
                    found.append(claim)
                elif Path(claim.original).parent.stat().st_dev == claim.device:  # or it is only not mounted
                    self.release(claim)
        return found

    def take(self, path: str, backup: str) -> Claim:
        """If the file cannot be moved, it stays as it was, and the OSError is raised."""
        claim = Claim(
            f"{time.time_ns()}-{os.urandom(4).hex()}", path, backup, Path(path).parent.stat().st_dev
        )
        write_note(self._note(claim), asdict(claim))
        try:
            disk.make_folder(claim.staged.parent)
            os.rename(path, claim.staged)
        except OSError:
            self.release(claim)
            raise
        disk.sync_folder(claim.staged.parent)
        disk.sync_folder(claim.staged.parent.parent)
        return claim

    def release(self, claim: Claim) -> None:
        """For a claim whose file has left."""
        with suppress(OSError):  # it was never made, or someone has put a file of their own in it
            claim.staged.parent.rmdir()
        self._note(claim).unlink()

    def _note(self, claim: Claim) -> Path:
        return self._folder / f"{claim.id}.json"
