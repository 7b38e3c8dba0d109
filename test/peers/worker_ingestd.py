"""The ingestd binary, with its defaults. Started by run.py."""

import json
import resource
import subprocess
import sys
import time
from collections.abc import Iterable
from datetime import datetime

from common import BROKER, INGESTD, PARTITIONS, Job, emit


def daemon_command(job: Job) -> list[str]:
    command = [
        str(INGESTD), "run", job.table, "--brokers", BROKER, "--topic", job.source,
        "--key", "id", "--order-by", "ts", "--partition-by", "site",
        "--state-dir", f"{job.scratch}/state", "--commit-records", str(job.batch),
        "--log-level", "debug", "--log-format", "json",
    ]
    if not job.backlog:
        command += ["--commit-interval", "100ms"]
    return command + settings(job)


def settings(job: Job) -> list[str]:
    chosen = {"memory": "512MiB"}  # the default, unless the machine has a cgroup limit
    if job.peer == "ingestd-small-cache":
        keys = (job.records + 1) // 2  # every other message has a new id
        chosen["index.cache_keys"] = str(max(keys // 10, 1))
    return [f"--setting={key}={value}" for key, value in (chosen | job.options).items()]


def follow_commits(log: Iterable[str], records: int) -> None:
    offsets = [0] * PARTITIONS
    for line in log:
        sys.stderr.write(line)
        entry = json.loads(line) if line.startswith("{") else {}
        if entry.get("level") == "ERROR":
            sys.exit("ingestd halted the table")
        if entry.get("msg") == "commit":
            for position in entry["offsets"]:
                offsets[position["partition"]] = position["offset"]
            emit("commit", time=datetime.fromisoformat(entry["time"]).timestamp(), offsets=offsets)
            if sum(offsets) >= records:
                return
    sys.exit("ingestd ended before its last commit")


def answer(job: Job, sql: str) -> None:
    import duckdb  # only now, or its memory would count as ingestd's

    began = time.monotonic()
    rows = f"{job.scratch}/rows.parquet"
    with open(rows, "wb") as out:
        subprocess.run([INGESTD, "read", job.table, "--format", "parquet"], stdout=out, check=True)
    db = duckdb.connect()
    db.read_parquet(rows).create_view("t")
    result = db.sql(sql.replace("`", '"'))
    emit("answer", row=dict(zip(result.columns, result.fetchall()[0], strict=True)), seconds=time.monotonic() - began)


def done_after_commands() -> None:
    emit("done", ended_rss_kb=resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)


def load(job: Job) -> None:
    command = [str(INGESTD), "load", job.table, job.source,
               "--key", "time_acc_spectrum", "--order-by", "time_acc_spectrum"]
    subprocess.run(command + settings(job), stdin=subprocess.DEVNULL, stdout=sys.stderr, check=True)
    done_after_commands()
    for sql in job.read_back:
        answer(job, sql)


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
    daemon = subprocess.Popen(daemon_command(job), stdin=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
    assert daemon.stderr
    follow_commits(daemon.stderr, job.records)
    emit("done")  # while the daemon lives, so that run.py reads its peak memory
    daemon.terminate()
    sys.stderr.writelines(daemon.stderr)
    if daemon.wait():
        sys.exit(f"ingestd ended with status {daemon.returncode}")
    for sql in job.read_back:
        answer(job, sql)


def main() -> None:
    job = Job.from_argv()
    emit("ready")  # before ingestd starts, so its start-up counts against it
    {"stream": stream, "load": load, "append": load, "query": query}[job.task](job)


if __name__ == "__main__":
    main()
