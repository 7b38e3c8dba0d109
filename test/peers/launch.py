"""Calls run.py, so that each measurement has a process of its own."""

import json
import subprocess
import sys

from common import KIT, Result


class RunFailed(Exception):
    pass


def run(peer: str, workload: str, *arguments: str) -> Result:
    """Only a correct answer gives a result."""
    command = [sys.executable, "-B", str(KIT / "run.py"), peer, workload, *arguments]
    finished = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
    if finished.returncode:
        raise RunFailed(f"{peer} failed at {workload}, or gave a wrong answer {finished.stdout}".strip())
    result: Result = json.loads(finished.stdout)
    return result


def tunings(peer: str) -> list[tuple[str, ...]]:
    """A JVM runs with each of its two compilers, and the better counts."""
    return [(), ("--quick-jit",)] if peer.startswith("spark") else [()]
