"""Fails if CTest's log shows a test that was skipped for any reason but the lack of a GPU.

The reason for such a skip must have the word GPU. A C++ program runs on several numbers of ranks,
so one of its tests counts as skipped only if it has passed on none of them.
"""

import re
import sys
from pathlib import Path

# pytest reports a skip in the first way, and a whole entry of CTest in the second.
REPORTED = re.compile(r"^(?:SKIPPED \[\d+\] |skipped: )(.*)", re.MULTILINE)
# One test of GoogleTest: its name, what it printed and how it ended.
GOOGLE_TEST = re.compile(r"\[ RUN +\] (\S+)\n((?:(?!\[ RUN).*\n)*?).*\[ +(OK|SKIPPED) +\] \1 ")


def unexcused_skips(log: str) -> list[str]:
    tests = GOOGLE_TEST.findall(log)
    passed = {name for name, _, end in tests if end == "OK"}
    skips = [
        f"{name}: {' '.join(printed.split())}"
        for name, printed, end in tests
        if end == "SKIPPED" and name not in passed
    ]
    skips += REPORTED.findall(log)
    return sorted({skip for skip in skips if not re.search(r"\bGPU\b", skip)})


if __name__ == "__main__":
    if found := unexcused_skips(Path(sys.argv[1]).read_text("utf-8", "replace")):
        sys.exit("\n  ".join(["These tests were skipped, and not for the lack of a GPU:", *found]))
