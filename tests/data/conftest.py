import os

import pytest

from oddl.data import sources

REAL_DATA = os.environ.get("ODDL_DATA")


@pytest.fixture(autouse=True)
def root(tmp_path, monkeypatch):
    """An empty data folder and cache for each test, and no network."""
    monkeypatch.setenv("ODDL_DATA", str(tmp_path / "data folder"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("ODDL_OFFLINE", "1")
    monkeypatch.delenv("ODDL_MAX_DATA_GB", raising=False)
    yield tmp_path / "data folder"
    sources._read_cached.cache_clear()


@pytest.fixture
def real_data(root, monkeypatch):
    if not REAL_DATA:
        pytest.skip("needs the full data sets: set ODDL_DATA to their folder")
    monkeypatch.setenv("ODDL_DATA", REAL_DATA)
