import pytest

from tests.translating import Job


@pytest.fixture
def job(tmp_path):
    return Job(tmp_path)
