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
    completed: float  # when its instant was; infinite if that is still open


@dataclass(frozen=True)
class Compaction:
    planned: float
    completed: float
    rewrote: bool


def data_files(table: Path, pattern: str) -> list[DataFile]:
    completed = {file.name.partition("_")[0]: file.stat().st_mtime for file in table.glob(".hoodie/timeline/*_*")}
    found = []
    for file in table.glob(f"site=*/{pattern}"):
        group, *_, instant = file.name.lstrip(".").partition(".")[0].split("_")
        found.append(DataFile(group, instant, file.stat().st_mtime, completed.get(instant, math.inf)))
    return found


def compactions(table: Path, bases: list[DataFile]) -> list[Compaction]:
    """A fold's base file is a hard link to the last one, and so is older than the fold's plan."""
    found = []
    for instant, base in {base.instant: base for base in bases}.items():
        plan = table / f".hoodie/timeline/{instant}.compaction.requested"
        if plan.exists():
            planned = plan.stat().st_mtime
            found.append(Compaction(planned, base.completed, rewrote=base.written >= planned))
    return sorted(found, key=lambda compaction: compaction.planned)


def most_logs(logs: list[DataFile], bases: list[DataFile], start: float, end: float) -> int:
    """A log is in its group's slice until a later base file is complete."""
    lives = defaultdict(list)
    for log in logs:
        later = [base.completed for base in bases if base.group == log.group and base.instant > log.instant]
        lives[log.group].append((max(log.completed, start), min(later, default=math.inf)))
    return max((sum(born <= now < gone for born, gone in group)
                for group in lives.values() for now, _ in group if now <= end), default=0)


def within(table: Path, start: float, end: float) -> Result:
    bases = data_files(table, "*.parquet")
    every = compactions(table, bases)
    rewriting_s, counted_to = 0.0, start
    for rewrite in (compaction for compaction in every if compaction.rewrote):
        rewriting_s += max(0, min(rewrite.completed, end) - max(rewrite.planned, counted_to))
        counted_to = max(counted_to, rewrite.completed)
    rewrote = [compaction.rewrote for compaction in every if start <= compaction.completed <= end]
    return {"rewrites_completed": rewrote.count(True), "folds_completed": rewrote.count(False),
            "rewriting_share": rewriting_s / (end - start),
            "most_logs": most_logs(data_files(table, ".*.log.*"), bases, start, end)}
