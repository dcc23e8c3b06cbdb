import os
from unittest.mock import patch

import pytest
from hypothesis import settings

from providers.catalogue import BUILTIN_NAMES
from tests.answers.logs import Log
from tests.loopback import Loopback

settings.register_profile("seeded", derandomize=True, database=None, deadline=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _no_real_provider(monkeypatch):
    """Whatever a test does, it has no real key, and every built-in provider's address is on this machine."""
    for name in list(os.environ):
        if name.endswith(("_API_KEY", "_BASE_URL", "_HEADERS")):
            monkeypatch.delenv(name)
    for name in BUILTIN_NAMES:
        monkeypatch.setenv(f"{name.upper()}_BASE_URL", "http://127.0.0.1:9/v1")
    monkeypatch.setenv("no_proxy", "127.0.0.1")


@pytest.fixture(autouse=True, scope="session")
def _local_model_on_one_thread():
    """llama.cpp's threads spin while they wait for each other, which is most of the time beside other tests."""
    with patch("providers.local.server._threads", return_value=1):
        yield


@pytest.fixture
def server(monkeypatch, tmp_path):
    """The loopback provider, standing in for every built-in one. The test works in its own folder."""
    monkeypatch.chdir(tmp_path)
    with Loopback() as running:
        for name, value in running.environment().items():
            monkeypatch.setenv(name, value)
        monkeypatch.setenv("RUNNER_LAB_BASE_URL", running.url)
        yield running


@pytest.fixture
def log(tmp_path):
    written = Log(tmp_path / "my run é")
    yield written
    written.segment.close()
