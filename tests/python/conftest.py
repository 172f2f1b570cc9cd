import gc
import shutil

import pytest

# Matplotlib and xarray make so many objects that the usual collections take a sixth of the time.
gc.set_threshold(200_000)

pytest.register_assert_rewrite("solver", "reports")
import solver  # noqa: E402


@pytest.fixture(autouse=True)
def in_empty_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def stirred(tmp_path_factory):
    return solver.simulate(solver.STIRRED, tmp_path_factory.mktemp("runs") / "stirred")


@pytest.fixture(scope="session")
def still(tmp_path_factory):
    return solver.simulate(solver.STILL, tmp_path_factory.mktemp("runs") / "still")


@pytest.fixture
def copy(stirred, tmp_path):
    """Of `stirred`, for a test to damage."""
    return shutil.copytree(stirred, tmp_path / "copy")
