"""The runs that make up each part of the benchmark."""

from dataclasses import dataclass

import freshness
import launch
import workloads
from common import BATCH, DEFAULT_RECORDS

FAST_PEERS = ("spark-hudi-logs", "delta-rs")
SLOW_PEERS = ("spark-hudi", "spark-hudi-rli", "spark-iceberg", "spark-delta")
SLOW_PART = "slow-peers"
LARGE_ROWS = 10_000_000
REPEATS = 3


@dataclass(frozen=True)
class Step:
    name: str
    peer: str
    workload: str
    arguments: tuple[str, ...]


def repeated(times: int, peer: str, workload: str, *arguments: str) -> list[Step]:
    return [Step(f"{peer}, run {n + 1}", peer, workload, arguments) for n in range(times)]


def tuned(peers: tuple[str, ...], workload: str, *arguments: str) -> list[Step]:
    return [Step(" ".join([peer, *tuning]), peer, workload, (*arguments, *tuning))
            for peer in peers for tuning in launch.tunings(peer)]


@dataclass(frozen=True)
class Plan:
    scale: float

    def size(self, full: int, least: int = 1) -> int:
        return max(round(full * self.scale), least)

    def records(self, workload: str, times: int = 1) -> int:
        return self.size(DEFAULT_RECORDS[workload] * times)

    def sized(self, workload: str, times: int = 1) -> list[str]:
        return [workload, "--records", str(self.records(workload, times)), "--batch", str(self.size(BATCH))]

    def schedule(self, peer: str) -> freshness.Schedule:
        return freshness.Schedule(self.size(LARGE_ROWS), freshness.RATE, self.size(freshness.warm_up_s(peer), least=3),
                                  self.size(freshness.MEASURED_S, least=5))

    def live(self, peer: str) -> list[str]:
        schedule = self.schedule(peer)
        return ["freshness", "--warm-up", str(schedule.warm_up_s), "--measure", str(schedule.measured_s)]

    def parts(self) -> dict[str, list[Step]]:
        """In running order. Rates drift, so those that are compared are close together."""
        upsert = self.sized("upsert")
        return {
            "floor": repeated(REPEATS, "floor", *upsert),  # first, since it brings the topic into the page cache
            "small-memory": repeated(1, "ingestd", *upsert, "--set", "memory=256MiB"),
            "minio": repeated(1, "ingestd", *upsert, "--minio", "30"),
            "upsert": repeated(REPEATS, "ingestd", *upsert, "--compact"),
            "upsert-peers": tuned(FAST_PEERS, *upsert),
            "scan": repeated(1, "ingestd", *upsert, "--scan"),
            "history": repeated(1, "ingestd", *self.sized("history"), "--compact"),
            "latest": repeated(1, "ingestd", *self.sized("latest"), "--compact"),
            "many-keys": repeated(1, "ingestd", *self.sized("upsert", times=10)),
            "freshness-large": repeated(1, "ingestd", *self.live("ingestd"), "--rows", str(self.size(LARGE_ROWS))),
            "freshness": repeated(1, "ingestd", *self.live("ingestd")),
            "freshness-peers": tuned(("spark-hudi",), *self.live("spark-hudi")),
            "ferry": repeated(REPEATS, "ingestd", *self.sized("ferry")),
            "ferry-peers": tuned(("spark-hudi",), *self.sized("ferry")),
            SLOW_PART: tuned(SLOW_PEERS, *upsert),
        }

    def prepare(self) -> None:
        """Make the inputs that each run would otherwise make for itself."""
        print(workloads.ferry(self.records("ferry")).source, flush=True)
        print(self.schedule("ingestd").preload().source, flush=True)
        for shape, times in [("upsert", 1), ("history", 1), ("latest", 1), ("upsert", 10)]:
            print(workloads.backlog(shape, self.records(shape, times)).source, flush=True)
