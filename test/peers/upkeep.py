"""What an ingestd table's files say of its compactions within a span of time."""

import math
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from common import Result


@dataclass(frozen=True)
class DataFile:
    group: str
    instant: str
    written: float


def data_files(table: Path, pattern: str) -> list[DataFile]:
    found = []
    for file in table.glob(f"site=*/{pattern}"):
        group, *_, instant = file.name.lstrip(".").partition(".")[0].split("_")
        found.append(DataFile(group, instant, file.stat().st_mtime))
    return found


def completed(table: Path, instant: str) -> float:
    return min((file.stat().st_mtime for file in table.glob(f".hoodie/timeline/{instant}_*")), default=math.inf)


def rewrites(table: Path, bases: list[DataFile]) -> list[tuple[float, float]]:
    """When each compaction that wrote a base file was planned, and when it was completed."""
    plans = {base.instant: table / f".hoodie/timeline/{base.instant}.compaction.requested" for base in bases}
    return sorted((plan.stat().st_mtime, completed(table, instant)) for instant, plan in plans.items() if plan.exists())


def most_logs(table: Path, bases: list[DataFile], start: float, end: float) -> int:
    """A log is in its group's slice until a later base file is complete."""
    ends = {base: completed(table, base.instant) for base in bases}
    lives = defaultdict(list)
    for log in data_files(table, ".*.log.*"):
        later = [at for base, at in ends.items() if base.group == log.group and base.instant > log.instant]
        lives[log.group].append((max(log.written, start), min(later, default=math.inf)))
    return max((sum(born <= now < gone for born, gone in logs)
                for logs in lives.values() for now, _ in logs if now <= end), default=0)


def within(table: Path, start: float, end: float) -> Result:
    bases = data_files(table, "*.parquet")
    spans = rewrites(table, bases)
    busy_s, counted_to = 0.0, start
    for planned, done in spans:
        busy_s += max(0, min(done, end) - max(planned, counted_to))
        counted_to = max(counted_to, done)
    return {"rewrites_completed": sum(start <= done <= end for _, done in spans),
            "rewriting_share": busy_s / (end - start), "most_logs": most_logs(table, bases, start, end)}
