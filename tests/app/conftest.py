import os
from pathlib import Path

import pytest

pytest.register_assert_rewrite("physics", "program", "steps")


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "on_request: runs only if BATCHELOR_LONG_TESTS is set")


def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    """The long cases are left out and not skipped, since a skip fails CI."""
    if not os.environ.get("BATCHELOR_LONG_TESTS"):
        items[:] = [item for item in items if not item.get_closest_marker("on_request")]


@pytest.fixture(autouse=True)
def in_empty_directory(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)
