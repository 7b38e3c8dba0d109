"""Runs a peer's worker as a process, and reads what it cost."""

import contextlib
import json
import os
import shutil
import signal
import statistics
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from common import EVENT_PREFIX, KIT, Job, Result, matches

Event = dict[str, Any]


@dataclass(frozen=True)
class Peer:
    worker: str
    commit_files: str  # a commit is visible to readers once such a file is in the table
    workloads: tuple[str, ...] = ("upsert", "freshness", "ferry", "query")


HUDI_COMMITS = ".hoodie/timeline/*.deltacommit"
PEERS = {
    "spark-hudi": Peer("worker_spark.py", HUDI_COMMITS),
    "spark-hudi-logs": Peer("worker_spark.py", HUDI_COMMITS, ("upsert", "freshness")),
    "spark-hudi-rli": Peer("worker_spark.py", HUDI_COMMITS, ("upsert", "freshness")),
    "spark-hudi-bulk": Peer("worker_spark.py", HUDI_COMMITS, ("ferry", "query")),
    "spark-iceberg": Peer("worker_spark.py", "metadata/v*.metadata.json"),
    "spark-delta": Peer("worker_spark.py", "_delta_log/*.json"),
    "delta-rs": Peer("worker_delta_rs.py", "_delta_log/*.json"),
    "ingestd": Peer("worker_ingestd.py", HUDI_COMMITS, (*Peer.workloads, "history", "latest")),
    "floor": Peer("worker_floor.py", "", ("upsert",)),
}


@dataclass(frozen=True)
class Reading:
    wall_s: float
    cpu_s: float
    peak_rss_mb: float
    largest_rss_mb: float  # of any one process


def cpu_seconds(pid: int) -> float:
    """Those of its ended children included."""
    ticks = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:15]
    return sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")


def take_reading(session: int, began: float, ended_rss_kb: int = 0) -> Reading:
    """Totals over a process session: CPU (ended children included) and each process's RSS high-water mark."""
    wall_s = time.monotonic() - began
    cpu_s, rss_kb = 0.0, [ended_rss_kb]
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError, IndexError):  # it ended meanwhile
            if os.getsid(int(process.name)) == session:
                cpu_s += cpu_seconds(int(process.name))
                rss_kb.append(int((process / "status").read_text().split("VmHWM:")[1].split()[0]))
    return Reading(wall_s, cpu_s, sum(rss_kb) / 1024, max(rss_kb) / 1024)


@dataclass
class Run:
    job: Job
    readings: dict[str, Reading] = field(default_factory=dict)  # at "ready" and at "done"
    commits: list[Event] = field(default_factory=list)
    answers: list[Event] = field(default_factory=list)
    figures: Result = field(default_factory=dict)


def run_worker(job: Job, timeout_s: int, on_event: Callable[[Event], None] = lambda _: None) -> Run:
    """Start the peer in a session of its own and follow its events; nothing of it outlives this call."""
    shutil.rmtree(job.scratch, ignore_errors=True)
    os.makedirs(job.scratch)
    os.sync()  # or this run would pay for what the last one left unwritten
    run, log_path = Run(job), Path(f"{job.scratch}.log")
    command = [sys.executable, "-B", str(KIT / PEERS[job.peer].worker), json.dumps(asdict(job))]
    with log_path.open("w", buffering=1) as log:
        began = time.monotonic()
        worker = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log,
                                  text=True, bufsize=1, cwd=job.scratch, start_new_session=True)
        assert worker.stdin and worker.stdout

        def kill() -> None:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(worker.pid, signal.SIGKILL)

        watchdog = threading.Timer(timeout_s, kill)
        watchdog.start()
        try:
            for line in worker.stdout:
                if not line.startswith(EVENT_PREFIX):
                    log.write(line)
                    continue
                event = json.loads(line.removeprefix(EVENT_PREFIX))
                log.write(f"[{time.monotonic() - began:.1f} s] {line}")
                if event["event"] == "commit":
                    if job.backlog:  # at a live stream's pace of commits, readings would disturb the peer
                        event["cpu_s"] = take_reading(worker.pid, began).cpu_s
                    run.commits.append(event)
                elif event["event"] == "answer":
                    run.answers.append(event)
                else:
                    run.readings[event["event"]] = take_reading(worker.pid, began, event.get("ended_rss_kb", 0))
                run.figures |= event.get("figures", {})
                on_event(event)
                if len(run.answers) == len(job.read_back) + (job.task == "query"):
                    return run
                worker.stdin.write("\n")
        finally:
            watchdog.cancel()
            kill()
            worker.wait()
            shutil.rmtree(job.scratch, ignore_errors=True)
    why = f"ran past {timeout_s} s" if time.monotonic() - began >= timeout_s else "failed"
    sys.exit(f"{job.peer} {why}; see {log_path}")


def folder_bytes(folder: str) -> int:
    """A file with several names counts once."""
    files = (path.stat() for path in Path(folder).rglob("*") if path.is_file())
    return sum({file.st_ino: file.st_size for file in files}.values())


def summarise(run: Run, expected: dict[str, Any]) -> Result:
    ready, done = run.readings["ready"], run.readings["done"]
    wrong = [answer["row"] for answer in run.answers if not matches(answer["row"], expected)]
    return {
        "records": run.job.records,
        "correct": not wrong,
        "wall_s": done.wall_s,
        "wall_no_startup_s": done.wall_s - ready.wall_s,
        "records_per_s": round(run.job.records / (done.wall_s - ready.wall_s)),
        "cpu_s": done.cpu_s,
        "cpu_no_startup_s": done.cpu_s - ready.cpu_s,
        "peak_rss_mb": round(done.peak_rss_mb),
        "largest_rss_mb": round(done.largest_rss_mb),
        "bytes_on_disk": folder_bytes(run.job.table),
        "read_back_s": statistics.median(answer["seconds"] for answer in run.answers[-len(run.job.read_back):]),
    } | run.figures | ({"got": wrong[0], "expected": expected} if wrong else {})


def backlog_rates(run: Run) -> Result:
    """The second half has compiled code, and a table that is no longer empty."""
    commits = run.commits
    rates: Result = {"commits": len(commits)}
    if len(commits) > 1:
        middle, last = commits[len(commits) // 2 - 1], commits[-1]
        rest = sum(last["offsets"]) - sum(middle["offsets"])
        rates["second_half_records_per_s"] = round(rest / (last["time"] - middle["time"]))
        rates["second_half_cpu_us_per_record"] = (last["cpu_s"] - middle["cpu_s"]) / rest * 1e6
    return rates
