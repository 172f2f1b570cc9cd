import os
import shutil
from pathlib import Path

import pytest
from campaign import ROOT


@pytest.fixture(autouse=True)
def beside_a_copy_of_jobs(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    shutil.copytree(ROOT / "jobs", tmp_path / "my campaign" / "jobs")
    monkeypatch.chdir(tmp_path / "my campaign")
    # The tests may themselves be running in a job, whose scheduler they must not reach.
    for name in os.environ:
        if name.startswith(("SLURM_", "SBATCH_", "SRUN_", "PBS_")):
            monkeypatch.delenv(name)
