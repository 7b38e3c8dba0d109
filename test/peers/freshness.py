"""Feeds a peer at a steady rate, and measures how long each message takes to become visible."""

import contextlib
import itertools
import json
import sys
import threading
import time
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

import streams
import topics
import upkeep
import workloads
from common import Job, Result
from follower import Follower
from harness import PEERS, Event, Run, run_worker, summarise

RATE = 500  # messages per second
MEASURED_S = 40
COOL_DOWN_S = 2  # so that no measured message meets the peer's shutdown


def warm_up_s(peer: str) -> int:
    return 20 if peer == "ingestd" else 60


@dataclass(frozen=True)
class Schedule:
    """The stream's messages, in order: those in the table, those in the topic at the start, and the live ones."""

    rows: int
    waiting: int
    warm_up_s: int
    measured_s: int

    @property
    def first_live(self) -> int:
        return self.rows + self.waiting

    @property
    def total(self) -> int:
        return self.first_live + RATE * (self.warm_up_s + self.measured_s + COOL_DOWN_S)

    def stream(self) -> streams.Stream:
        return streams.upsert(self.total, inserts=max(self.rows, 1))

    def preload(self) -> workloads.Workload:
        return workloads.kept_topic(f"rows-{self.rows}-of-{self.total}", self.rows, self.stream)


@dataclass(frozen=True)
class Sent:
    at: float
    partition: int
    offset: int


def produce_steadily(topic: str, messages: list[tuple[str, str]], sent: dict[int, Sent]) -> None:
    producer = topics.new_producer(linger_ms=0)
    began = time.monotonic()
    for n, (key, value) in enumerate(messages):
        time.sleep(max(0, began + n / RATE - time.monotonic()))

        def note(error: Any, message: Any, n: int = n, at: float = time.time()) -> None:
            if not error:
                sent[n] = Sent(at, message.partition(), message.offset())

        producer.produce(topic, value, key, on_delivery=note)
        producer.poll(0)
    producer.flush(30)


def in_commit_files(run: Run, holders: list[int]) -> dict[int, float]:
    """A batch became visible when its commit file was written, which is a little before the peer reports it."""
    written = [f.stat().st_mtime for f in Path(run.job.table).glob(PEERS[run.job.peer].commit_files)]
    visible = [max((t for t in written if t <= c["time"] + 0.002), default=c["time"]) for c in run.commits]
    return {n: visible[holder] for n, holder in enumerate(holders)}


def in_pull(follower: Follower, live: list[tuple[str, str]], late: np.ndarray, holders: list[int]) -> dict[int, float]:
    """A pull has each commit's last change to a key, which stands for the earlier ones too, and no late message."""
    on_time = {n: (holders[n], key) for n, (key, _) in enumerate(live) if not late[n]}
    changes = {(holder, key): (key, json.loads(live[n][1])["ts"]) for n, (holder, key) in on_time.items()}
    arrivals = follower.arrivals(set(changes.values()))
    return {n: arrivals[changes[place]] for n, place in on_time.items()}


def delays(name: str, visible: dict[int, float], sent: dict[int, Sent], measured: range) -> Result:
    seconds = [visible[n] - sent[n].at for n in measured if n in visible]
    return {f"{name}p50_s": float(np.percentile(seconds, 50)), f"{name}p99_s": float(np.percentile(seconds, 99)),
            f"{name}max_s": max(seconds), f"{name}measured_messages": len(seconds)}


def measure(job: Job, schedule: Schedule, timeout_s: int) -> Result:
    """The job's source names a topic that lasts only for this call."""
    stream = schedule.stream()
    preload = schedule.preload() if schedule.rows else workloads.Workload("", stream.expected())
    job = replace(job, records=schedule.total - schedule.rows, preload=preload.source)
    live = list(itertools.chain.from_iterable(stream.messages(schedule.first_live, schedule.total)))
    sent: dict[int, Sent] = {}
    producer = threading.Thread(target=produce_steadily, args=(job.source, live, sent), daemon=True)
    follower = None
    with contextlib.ExitStack() as stack:
        topics.recreate(job.source)
        stack.callback(topics.delete, job.source)
        topics.produce_all(job.source, stream.messages(schedule.rows, schedule.first_live))

        def start_once_caught_up(event: Event) -> None:
            nonlocal follower
            if event["event"] == "commit" and sum(event["offsets"]) == schedule.waiting and not producer.ident:
                if job.peer == "ingestd":
                    follower = Follower(job.table)
                    stack.callback(follower.stop)
                producer.start()

        run = run_worker(job, timeout_s, start_once_caught_up)
        producer.join()
        ends = np.array([commit["offsets"] for commit in run.commits])
        holders = [int(np.searchsorted(ends[:, s.partition], s.offset, side="right")) for _, s in sorted(sent.items())]
        measured = range(RATE * schedule.warm_up_s, RATE * (schedule.warm_up_s + schedule.measured_s))
        result = summarise(run, preload.expected) | {"rows": schedule.rows}
        del result["records_per_s"]  # set by the producer, not by the peer
        result["measured_commits"] = len({holders[n] for n in measured})
        if not follower:
            return result | delays("", in_commit_files(run, holders), sent, measured)
        result |= delays("", in_pull(follower, live, stream.late[schedule.first_live:], holders), sent, measured)
    result |= delays("commit_", in_commit_files(run, holders), sent, measured)
    result |= upkeep.within(Path(job.table), sent[measured[0]].at, sent[measured[-1]].at)
    if schedule.rows and not result["rewriting_share"]:
        sys.exit(f"no base file was being rewritten while measuring; shorten compaction.max_staleness\n{result}")
    return result
