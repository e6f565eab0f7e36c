import os
import tempfile
from pathlib import Path

import pytest

from tests.databases import database, mariadb_server, postgresql_server, server_database  # noqa: F401
from tests.pipelines.archiving.job import Job


@pytest.fixture
def job(tmp_path):
    return Job(tmp_path)


@pytest.fixture
def other_file_system(tmp_path):
    if not os.path.isdir("/dev/shm") or os.stat("/dev/shm").st_dev == tmp_path.stat().st_dev:
        pytest.skip("/dev/shm is no file system of its own")
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        yield Path(folder)


@pytest.fixture(scope="session")
def sample(shared):
    """The log lines in the text of the use case."""
    [text] = (shared / "seeds").glob("002_*")
    found = [line for line in text.read_text().splitlines() if line[:2].isdigit() and line[2:3] == "-"]
    assert len(found) == 17
    return found
