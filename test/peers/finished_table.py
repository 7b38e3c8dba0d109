"""What it costs to scan and to compact the table that ingestd has written. Each step's answer is checked."""

import json
import subprocess
import sys

import read_back
from common import INGESTD, KIT, Result, matches
from harness import folder_bytes


def timed(*command: str) -> dict[str, float]:
    script = [sys.executable, "-B", str(KIT / "timed_read.py")]
    cost = json.loads(subprocess.run([*script, *command], stdout=subprocess.PIPE, check=True).stdout)
    return {name: round(value, 3) for name, value in cost.items()}


def require(row: Result, expected: Result, who: str) -> None:
    if not matches(row, expected):
        sys.exit(f"{who} gave {row}, and not {expected}")


def scan(table: str, check: str, expected: Result) -> Result:
    """hudi-rs gets the faster of its two ways to read."""
    own = timed(str(INGESTD), "read", table, "--format", "arrow")
    costs = {way: timed("hudi-rs", way, table) for way in ("read", "stream")}
    way = min(costs, key=lambda way: costs[way]["wall"])
    require({"row_count": costs[way]["rows"]}, {"row_count": expected["row_count"]}, "hudi-rs")
    require(read_back.by_hudi_rs(table, check, stream=way == "stream"), expected, "hudi-rs")
    return {"scan": own, "hudi_rs_scan": costs[way] | {"way": way}}


def compact(table: str, check: str, expected: Result) -> Result:
    cost = timed(str(INGESTD), "compact", table)
    require(read_back.by_ingestd(table, check), expected, "the compacted table")
    return {"compact": cost, "bytes_with_compact": folder_bytes(table)}
