"""Three hosts and a head node on a private switch. Whatever runs on them ends when they do."""

import os
import shlex
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import pytest
from campaign import EXECUTABLE, HANG_SECONDS

PATH = f"{os.environ['PATH']}:/usr/sbin:/sbin"
SCRIPT = str(Path(__file__).with_suffix(".sh"))
NAMES = ["host1", "host2", "host3"]
UNSHARE = ["unshare", "--net", "--uts", "--pid", "--mount-proc", "--fork", "--kill-child"]
# What a kernel or a container may refuse. A failure of anything else is a failure of the test.
TRIAL = """mount -t sysfs sysfs /sys && mount -t tmpfs tmpfs /dev/shm && unshare --ipc hostname x &&
    ip link add switch type bridge && ip link add type veth"""


def skip_without(*programs: str) -> None:
    if missing := [name for name in programs if not shutil.which(name, path=PATH)]:
        pytest.skip(f"there is no {', '.join(missing)}")


def skip_unless_allowed(trial: str) -> None:
    command = [*UNSHARE, "sh", "-c", trial]
    result = subprocess.run(command, env={"PATH": PATH}, capture_output=True, text=True)
    if result.returncode:
        pytest.skip(f"namespaces are not allowed to do this: {result.stderr.strip()}")


@dataclass
class Hosts:
    state: Path
    first_process: int

    def command(self, host: str, *words: str) -> list[str]:
        """The words that run a command on a host or on "head", in the working directory."""
        # The hosts share a kernel, so UCX would otherwise send through its memory.
        settings = [f"PATH={PATH}", f"HOSTS_STATE={self.state}", "UCX_TLS=tcp,self"]
        settings += [f"LD_PRELOAD={self.state / 'shared_cores.so'}", "OMP_NUM_THREADS=1"]
        settings += [f"ASAN_OPTIONS={os.environ.get('ASAN_OPTIONS', '')}:verify_asan_link_order=0"]
        enter = ["nsenter", f"--target={self.first_process}", "--net", "--uts", "--pid", "--mount"]
        onward = [] if host == "head" else [SCRIPT, "on", host]
        return [*enter, "env", "-C", os.getcwd(), *settings, *onward, *words]

    def run(self, host: str, *words: str) -> subprocess.CompletedProcess:
        result = subprocess.run(
            self.command(host, *words), capture_output=True, text=True, timeout=HANG_SECONDS
        )
        assert result.returncode == 0, result.stdout + result.stderr
        return result

    def launcher(self, names: list[str]) -> list[str]:
        """Starts a rank on each of these hosts."""
        mpiexec = shlex.split(os.environ.get("MPIEXEC", "mpiexec"))
        ssh = ["-launcher", "ssh", "-launcher-exec", SCRIPT]
        return [*mpiexec, *ssh, "-hosts", ",".join(names), "-n", str(len(names))]

    def cut_link(self, host: str) -> None:
        self.run("head", "ip", "link", "set", f"to-{host}", "down")

    def limit_link(self, host: str, rate: str) -> None:
        """Of what the switch sends to the host."""
        shape = ["tbf", "rate", rate, "burst", "128kb", "latency", "1s"]
        self.run("head", "tc", "qdisc", "add", "dev", f"to-{host}", "root", *shape)

    def count_ranks(self) -> int:
        count = 0
        for process in Path(f"/proc/{self.first_process}/root/proc").glob("[0-9]*"):
            with suppress(OSError):  # it has ended
                count += (process / "exe").samefile(EXECUTABLE)
        return count


def child_of(parent: int) -> int:
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):  # it has ended
            if f"\nPPid:\t{parent}\n" in (process / "status").read_text(errors="replace"):
                return int(process.name)
    raise AssertionError(f"process {parent} has no child")


@contextmanager
def three_hosts(state: Path) -> Iterator[Hosts]:
    skip_without("unshare", "nsenter", "ip", "hostname", "mount", "ldd", "c++")
    if "libmpich" not in subprocess.check_output(["ldd", EXECUTABLE], text=True):
        pytest.skip("only Debian's MPICH is known to start on hosts made of namespaces")
    skip_unless_allowed(TRIAL)
    shutil.copy(Path(EXECUTABLE).parent / "tests/libshared_cores.so", state / "shared_cores.so")
    with subprocess.Popen(
        [*UNSHARE, SCRIPT, "serve"],
        env={"PATH": PATH, "HOSTS_STATE": str(state)},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
    ) as server:
        assert server.stdout.readline() == b"ready\n"
        yield Hosts(state, child_of(server.pid))
