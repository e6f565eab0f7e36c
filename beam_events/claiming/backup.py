"""Moves a claimed file to its backup. Safe to repeat, and never overwrites."""

import errno
import filecmp
import shutil
from collections.abc import Callable
from pathlib import Path

from beam_events import disk
from beam_events.claiming.claims import Claim
from beam_events.delivery.names import variations


def move_to_backup(claim: Claim, is_unchanged: Callable[[], bool]) -> bool:
    """Across file systems it copies, and gives up, with False, unless the file then `is_unchanged`."""
    target = Path(claim.backup)
    disk.make_folder(target.parent)
    try:
        _place(claim.staged, target)
    except OSError as error:
        if error.errno != errno.EXDEV:
            raise
        draft = target.with_name(f".copy-{claim.id}")
        draft.unlink(missing_ok=True)
        with open(claim.staged, "rb") as source, open(draft, "xb", opener=disk.open_privately) as copy:
            shutil.copyfileobj(source, copy)
            disk.sync_file(copy)
        shutil.copystat(claim.staged, draft)
        if not is_unchanged():
            draft.unlink()
            return False
        _place(draft, target)
        claim.staged.unlink()
    disk.sync_folder(claim.staged.parent)
    return True


def _place(source: Path, target: Path) -> None:
    """The name was free when the file was claimed. The same bytes under it are our own, from before a crash."""
    for path in map(target.with_name, variations(target.name)):
        try:
            disk.rename_new(source, path)
        except FileExistsError:
            if not filecmp.cmp(source, path, shallow=False):
                continue
            source.unlink()
        disk.sync_folder(target.parent)
        return
