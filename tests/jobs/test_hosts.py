"""The executable on three hosts, with a rank on each."""

import fcntl
import re
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

import h5py
import numpy as np
import pytest
from campaign import EXECUTABLE, bits, last_checkpoint, lines, timing, wait_until
from hosts import NAMES, Hosts, skip_unless_allowed, skip_without, three_hosts

TIMEOUT = 2
POSITIONS = "restart/tracers/position"
CASE = ["grid.points=[8, 10, 12]", "flow.viscosity=0.1", "tracers.count=200"]


@pytest.fixture
def hosts(tmp_path: Path) -> Iterator[Hosts]:
    with three_hosts(tmp_path) as hosts:
        yield hosts


def run(output: str, *overrides: str) -> list[str]:
    flags = [word for override in [*CASE, *overrides] for word in ("--set", override)]
    deck = "jobs/acceptance.toml"
    return [EXECUTABLE, "run", deck, *flags, "--device", "cpu", "--output", output]


def run_across(hosts: Hosts, output: str, *overrides: str) -> str:
    """Returns the standard error. As in a batch job, the launcher is on the first rank's host."""
    result = hosts.run("host1", *hosts.launcher(NAMES), *run(output, *overrides))
    assert (timing(output)["ranks"], timing(output)["hardware"]["nodes"]) == (3, 3)
    return result.stderr


@pytest.mark.parametrize("scheme", ["runge-kutta", "semi-lagrangian"])
def test_three_hosts_agree_with_one_rank(hosts: Hosts, scheme: str) -> None:
    overrides = [f"scalars.dye.scheme={scheme}", "time.max_steps=8"]
    run_across(hosts, "three", *overrides)
    hosts.run("host1", *run("one", *overrides))
    fields = ["velocity/u", "velocity/v", "velocity/w", "scalars/dye/theta", "scalars/late/theta"]
    with h5py.File(last_checkpoint("three")) as three, h5py.File(last_checkpoint("one")) as one:
        for name in [*fields, POSITIONS]:
            assert np.ptp(one[name]) > 0.1
            np.testing.assert_allclose(three[name], one[name], rtol=0, atol=1e-11, err_msg=name)


def is_locked(path: str) -> bool:
    with open(path, "a") as file:
        try:
            fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except (BlockingIOError, PermissionError):
            return True
    return False


def run_until_cut(hosts: Hosts, host: str, *overrides: str) -> None:
    """The cut aims at a checkpoint's write, which only the heartbeat guards."""
    words = [*hosts.launcher(NAMES), *run("cut", *overrides, f"parallel.timeout={TIMEOUT}")]
    job = subprocess.Popen(hosts.command("host1", *words))
    wait_until(lambda: len(list(Path().glob("cut/checkpoints/*.h5"))) >= 2 or job.poll())
    assert hosts.count_ranks() == 3 and is_locked("cut/.lock")

    wait_until(lambda: any(Path().glob("cut/checkpoints/*.partial")), pause=0.001)
    hosts.cut_link(host)
    deadline = time.monotonic() + 5 * TIMEOUT
    wait_until(lambda: hosts.count_ranks() == 0 or time.monotonic() > deadline, pause=0.05)
    assert hosts.count_ranks() == 0
    assert not is_locked("cut/.lock")
    assert job.wait(max(deadline - time.monotonic(), 0.1)) not in (0, 75)


@pytest.mark.parametrize(("host", "host_copy"), [("host1", "always"), ("host3", "never")])
def test_a_cut_link_ends_the_job_and_the_run_resumes(
    tmp_path: Path, host: str, host_copy: str
) -> None:
    often = "checkpoint.interval=0.01"  # which shortens the steps, so every run is given it
    with three_hosts(tmp_path) as hosts:
        run_until_cut(hosts, host, often, f"checkpoint.host_copy={host_copy}")
    step = int(last_checkpoint("cut").stem.removeprefix("step-"))
    # On new hosts, since the old ones would remember for a while that a peer was unreachable.
    with three_hosts(tmp_path) as hosts:
        for output in ("cut", "unbroken"):
            run_across(hosts, output, often, f"time.max_steps={step + 6}")
    assert (timing("cut")["first_step"], timing("unbroken")["first_step"]) == (step, 0)
    assert lines("cut/series.csv") == lines("unbroken/series.csv")
    resumed = bits(last_checkpoint("cut"))
    assert POSITIONS in resumed and resumed == bits(last_checkpoint("unbroken"))


def test_a_slow_link_gets_a_warning(hosts: Hosts) -> None:
    skip_without("tc")
    skip_unless_allowed("tc qdisc add dev lo root tbf rate 1mbit burst 128kb latency 1s")
    for name in NAMES:
        hosts.limit_link(name, "200mbit")
    warnings = run_across(hosts, "slow", "time.max_steps=1")
    # On a busy machine even the unlimited link can be slow, so the figure must be the limit's.
    rate = re.search(r"link between nodes.* (\S+) GB/s", warnings)
    assert rate and float(rate[1]) <= 0.03
