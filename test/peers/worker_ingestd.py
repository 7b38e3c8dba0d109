"""The ingestd binary, with its defaults. Started by run.py."""

import json
import re
import resource
import subprocess
import sys
import time
from collections.abc import Iterable
from datetime import datetime
from http.client import HTTPConnection
from pathlib import Path

from common import BROKER, INGESTD, PARTITIONS, Job, Result, emit, free_address

LAYOUTS = {
    "upsert": ["--key", "id", "--order-by", "ts", "--partition-by", "site"],
    "history": ["--key", "device,ts", "--partition-by", "day(ts)"],
    "latest": ["--key", "device", "--order-by", "ts"],
}


def daemon_command(job: Job, topic: str) -> list[str]:
    return [
        str(INGESTD), "run", job.table, "--brokers", BROKER, "--topic", topic, *LAYOUTS[job.shape],
        "--state-dir", f"{job.scratch}/state", "--commit-records", str(job.batch),
        # Two runs in one group would share their tables like replicas.
        f"--setting=kafka.group={Path(job.scratch).name}", "--log-level", "debug", "--log-format", "json",
    ]


def settings(options: dict[str, str]) -> list[str]:
    chosen = {"memory": "512MiB"}  # the default, unless the machine has a cgroup limit
    return [f"--setting={key}={value}" for key, value in (chosen | options).items()]


def preload(job: Job) -> None:
    drain = [*daemon_command(job, job.preload), "--drain", *settings({})]
    for command in (drain, [str(INGESTD), "compact", job.table]):
        subprocess.run(command, stdin=subprocess.DEVNULL, stdout=sys.stderr, check=True)


def follow_commits(log: Iterable[str], job: Job) -> None:
    offsets = [0] * PARTITIONS
    for line in log:
        sys.stderr.write(line)
        entry = json.loads(line) if line.startswith("{") else {}
        if entry.get("level") == "ERROR":
            sys.exit("ingestd halted the table")
        if entry.get("msg") == "commit":
            for position in entry["offsets"]:
                if position["topic"] == job.source:
                    offsets[position["partition"]] = position["offset"]
            emit("commit", time=datetime.fromisoformat(entry["time"]).timestamp(), offsets=offsets)
            if sum(offsets) >= job.records:
                return
    sys.exit("ingestd ended before its last commit")


def daemon_figures(pid: int, address: str) -> Result:
    peak_kb = int(Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0])
    server = HTTPConnection(address, timeout=30)
    server.request("GET", "/metrics")
    metrics = server.getresponse().read().decode()

    def by_label(name: str, label: str) -> dict[str, float]:
        found = re.findall(rf'^{name}{{.*\b{label}="(\w+)".*}} (\S+)$', metrics, re.MULTILINE)
        return {value: round(float(number), 3) for value, number in found}

    return {"daemon_peak_mb": round(peak_kb / 1024), "stage_s": by_label("ingestd_stage_seconds_total", "stage"),
            "requests": by_label("ingestd_storage_requests_total", "op")}


def answer(job: Job, sql: str, figures: Result) -> None:
    import read_back  # only now, or DuckDB's memory would count as ingestd's

    began = time.monotonic()
    emit("answer", row=read_back.by_ingestd(job.table, sql), seconds=time.monotonic() - began, figures=figures)


def done_after_commands() -> None:
    emit("done", ended_rss_kb=resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)


def load(job: Job) -> None:
    command = [str(INGESTD), "load", job.table, job.source,
               "--key", "time_acc_spectrum", "--order-by", "time_acc_spectrum"]
    subprocess.run(command + settings(job.options), stdin=subprocess.DEVNULL, stdout=sys.stderr, check=True)
    done_after_commands()
    for sql in job.read_back:
        answer(job, sql, {})


def query(job: Job) -> None:
    """Each run is a new process, so every one has its start-up."""
    table = f"t={job.table}" + f"@{job.source}" * bool(job.source)
    for n, sql in enumerate([job.read_back[0], *job.read_back]):
        began = time.monotonic()
        command = [str(INGESTD), "sql", sql.replace("`", '"'), "--table", table, "--format", "jsonl"]
        row = subprocess.run(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, check=True).stdout
        emit("answer", row=json.loads(row), seconds=time.monotonic() - began)
        if n == 0:
            done_after_commands()


def stream(job: Job) -> None:
    address = free_address()
    command = [*daemon_command(job, job.source), "--listen", address, *settings(job.options)]
    if not job.backlog:
        command += ["--commit-interval", "100ms"]
    daemon = subprocess.Popen(command, stdin=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
    assert daemon.stderr
    follow_commits(daemon.stderr, job)
    emit("done")  # while the daemon lives, so that run.py reads its peak memory
    figures = daemon_figures(daemon.pid, address)
    daemon.terminate()
    sys.stderr.writelines(daemon.stderr)
    if daemon.wait():
        sys.exit(f"ingestd ended with status {daemon.returncode}")
    for sql in job.read_back:
        answer(job, sql, figures)


def main() -> None:
    job = Job.from_argv()
    if job.preload:
        preload(job)
    emit("ready")  # before ingestd starts, so its start-up counts against it
    {"stream": stream, "load": load, "append": load, "query": query}[job.task](job)


if __name__ == "__main__":
    main()
