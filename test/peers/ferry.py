#!/usr/bin/env -S python3 -B
"""The ferry experiment: load and query at a quarter, a half and the full size, then append and query both versions.

The peers run at the quarter size. Exits with 1 unless every answer is correct.
"""

import argparse
import json
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

THESIS_ROWS = 15_659_444
BASELINE = "spark-hudi"

Result = dict[str, Any]


@dataclass(frozen=True)
class Line:
    name: str
    rows: int
    load: Result | None
    query_s: float


def run(peer: str, workload: str, rows: int, *arguments: str) -> Result:
    script = str(Path(__file__).with_name("run.py"))
    command = [sys.executable, "-B", script, peer, workload, "--records", str(rows), *arguments]
    finished = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
    print(finished.stdout, end="", flush=True)
    if finished.returncode:
        sys.exit(f"{peer} failed at {workload}, or gave a wrong answer")
    result: Result = json.loads(finished.stdout)
    return result


def peer_line(peer: str, rows: int) -> Line:
    """A peer's start-up is left out, its query is warm, and a JVM gets the better of its two compilers for each."""
    tunings: list[list[str]] = [[], ["--quick-jit"]] if peer.startswith("spark") else [[]]
    load = min((run(peer, "ferry", rows, *tuning) for tuning in tunings), key=lambda r: r["wall_no_startup_s"])
    return Line(peer, rows, load, min(run(peer, "query", rows, *tuning)["warm_query_s"] for tuning in tunings))


def own_query_s(rows: int, *arguments: str) -> float:
    """The first of the runs, so that nothing is warm."""
    return float(run("ingestd", "query", rows, *arguments)["wall_no_startup_s"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=THESIS_ROWS, help="the full size")
    parser.add_argument("--append", type=int, default=1_000_000, help="rows added to the full table")
    parser.add_argument("--peer", action="append", default=[BASELINE], help=f"one more beside {BASELINE}")
    args = parser.parse_args()
    sizes, append = [args.rows // 4, args.rows // 2, args.rows], ["--append", str(args.append)]
    peers = [peer_line(peer, sizes[0]) for peer in args.peer]
    own = [Line("ingestd", rows, run("ingestd", "ferry", rows), own_query_s(rows)) for rows in sizes]
    appended = run("ingestd", "ferry", args.rows, *append)
    own.append(Line("ingestd, appended", args.rows + args.append, appended, own_query_s(args.rows, *append)))
    own.append(Line("ingestd, as before that", args.rows, None, own_query_s(args.rows, "--as-of", "~1")))

    print(f"\n{'':24} {'rows':>11} {'load s':>7} {'CPU s':>7} {'peak MiB':>9} {'query s':>8}")
    for line in peers + own:
        load = f"{'':25}"
        if line.load:
            load = (f"{line.load['wall_no_startup_s']:7.1f} {line.load['cpu_no_startup_s']:7.1f} "
                    f"{line.load['largest_rss_mb']:9,}")
        print(f"{line.name:24} {line.rows:11,} {load} {line.query_s:8.2f}")
    for peer in peers:
        assert peer.load and own[0].load
        ratio = peer.load["wall_no_startup_s"] / own[0].load["wall_no_startup_s"]
        print(f"Against {peer.name}, the load is {ratio:.1f} times as fast, "
              f"and the query {peer.query_s / own[0].query_s:.1f} times.")


if __name__ == "__main__":
    main()
