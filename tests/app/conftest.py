from pathlib import Path

import pytest

pytest.register_assert_rewrite("physics", "program", "steps")


@pytest.fixture(autouse=True)
def in_empty_directory(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)
