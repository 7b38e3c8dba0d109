"""Picks the runs that count from the results, and works out ingestd's figure for each target."""

import statistics
from collections.abc import Callable
from dataclasses import dataclass

from common import Result
from plan import SLOW_PART


class NotMeasured(Exception):
    pass


def rate(run: Result) -> float:
    return float(run["records_per_s"])


def seconds(run: Result) -> float:
    return float(run["wall_no_startup_s"])


def cpu_us(run: Result) -> float:
    return float(run["cpu_no_startup_s"] / run["records"] * 1e6)


def warm_rate(run: Result) -> float:
    return max(rate(run), float(run.get("second_half_records_per_s", 0)))


def warm_cpu_us(run: Result) -> float:
    return min(cpu_us(run), float(run.get("second_half_cpu_us_per_record", "inf")))


@dataclass(frozen=True)
class Results:
    parts: dict[str, list[Result]]

    def runs(self, part: str) -> list[Result]:
        if part not in self.parts:
            raise NotMeasured(part)
        return self.parts[part]

    def any_runs(self, *parts: str) -> list[Result]:
        return [run for part in parts for run in self.parts.get(part, [])]

    def median(self, part: str) -> Result:
        runs = sorted(self.runs(part), key=seconds)
        return runs[len(runs) // 2]

    def upsert_peers(self) -> list[Result]:
        return self.runs("upsert-peers") + self.any_runs(SLOW_PART)

    def fastest_peer(self) -> Result:
        return max(self.upsert_peers(), key=warm_rate)

    def upsert(self) -> float:
        return rate(self.median("upsert")) / warm_rate(self.fastest_peer())

    def cpu_saving(self) -> float:
        tunings = [run for run in self.upsert_peers() if run["peer"] == self.fastest_peer()["peer"]]
        return min(map(warm_cpu_us, tunings)) / cpu_us(self.median("upsert"))

    def with_compact(self) -> Result:
        """The median of ingest and compaction together, as if they were one run."""
        runs, records = self.runs("upsert"), self.median("upsert")["records"]
        wall_s = statistics.median(seconds(run) + run["compact"]["wall"] for run in runs)
        return {"records": records, "records_per_s": records / wall_s,
                "cpu_no_startup_s": statistics.median(run["cpu_no_startup_s"] + run["compact"]["cpu"] for run in runs)}

    def peak_mib(self) -> float:
        return float(max(run["daemon_peak_mb"] for run in self.runs("upsert")))

    def against_own_rate(self, part: str) -> float:
        return rate(self.median(part)) / rate(self.median("upsert"))

    def p99_s(self, part: str) -> float:
        return float(min(run["p99_s"] for run in self.runs(part)))

    def load(self) -> float:
        return min(map(seconds, self.runs("ferry-peers"))) / seconds(self.median("ferry"))

    def scan(self) -> float:
        run = self.median("scan")
        return float(run["hudi_rs_scan"]["wall"] / run["scan"]["wall"])


@dataclass(frozen=True)
class Goal:
    work: str
    figure: Callable[[Results], float]
    target: float
    aim: float
    unit: str = "\N{MULTIPLICATION SIGN}"

    def reached(self, figure: float) -> str:
        better = 1 if self.aim > self.target else -1
        if figure * better >= self.aim * better:
            return "Aim"
        return "Target" if figure * better >= self.target * better else "Neither"


GOALS = [
    Goal("`upsert`, against the fastest peer", Results.upsert, 6, 10),
    Goal("The same, with a full `compact` counted in ingestd's time only",
         lambda r: rate(r.with_compact()) / warm_rate(r.fastest_peer()), 3, 5),
    Goal("Peak memory on it, at the default budget", Results.peak_mib, 512, 256, " MiB"),
    Goal("Ten times the keys in the same memory, against ingestd's own rate",
         lambda r: r.against_own_rate("many-keys"), 0.5, 0.8),
    Goal("`freshness` p99, from produce to a following pull, against `spark-hudi`",
         lambda r: r.p99_s("freshness-peers") / r.p99_s("freshness"), 8, 20),
    Goal("That p99 on a large table while it compacts, over the empty table's (less is better)",
         lambda r: r.p99_s("freshness-large") / r.p99_s("freshness"), 1.5, 1),
    Goal("`ferry` load, against `spark-hudi`", Results.load, 15, 25),
    Goal("A snapshot scan with logs, against hudi-rs", Results.scan, 1, 2),
    Goal("`upsert` to MinIO with 30 ms added to each request, against the rate on disk",
         lambda r: r.against_own_rate("minio"), 0.5, 0.8),
]
