"""The floor: a program that only copies the topic's values to a file. Started by run.py."""

import os
import resource
import subprocess
import time

from common import BROKER, REPOSITORY, UPSERT_SCHEMA, Job, emit


def answer(values: str, sql: str) -> None:
    """The file has every message, so the check is over the newest for each id."""
    import duckdb  # only now, or its memory would count as the floor's

    import read_back

    began = time.monotonic()
    db = duckdb.connect()
    db.read_json(values, columns=UPSERT_SCHEMA, format="newline_delimited").to_table("messages")
    db.sql("FROM messages SEMI JOIN (SELECT id, max(ts) AS ts FROM messages GROUP BY id) USING (id, ts)").to_view("t")
    emit("answer", row=read_back.first_row(db, sql), seconds=time.monotonic() - began)


def main() -> None:
    job = Job.from_argv()
    os.makedirs(job.table)
    values = f"{job.table}/values.jsonl"
    emit("ready")
    subprocess.run([REPOSITORY / "bin/floor", "-broker", BROKER, "-topic", job.source, "-records", str(job.records),
                    "-sync-every", str(job.batch), "-out", values], check=True)
    emit("done", ended_rss_kb=resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
    for sql in job.read_back:
        answer(values, sql)


if __name__ == "__main__":
    main()
