import pytest

from tests.results.logs import Log


@pytest.fixture
def log(tmp_path):
    written = Log(tmp_path / "my run é")
    yield written
    written.segment.close()
