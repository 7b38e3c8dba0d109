#!/usr/bin/env -S python3 -B
"""The ferry experiment: load and query at a quarter, a half and the full size, then append and query both versions.

The peers run at the quarter size. Exits with 1 unless every answer is correct.
"""

import argparse
import contextlib
import json
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import launch
import page
from common import CACHE, Result, positive

THESIS_ROWS = 15_659_444
APPENDED_ROWS = 1_000_000
BASELINE = "spark-hudi"


@dataclass(frozen=True)
class Line:
    name: str
    rows: int
    load: Result | None
    query_s: float

    def cells(self) -> list[str]:
        load = [f"{self.load['wall_no_startup_s']:.1f}", f"{self.load['cpu_no_startup_s']:.1f}",
                f"{self.load['largest_rss_mb']:,}"] if self.load else [""] * 3
        return [self.name, f"{self.rows:,}", *load, f"{self.query_s:.2f}"]


def table(lines: list[Line]) -> str:
    return page.table(["", "Rows", "Load, s", "CPU s", "Peak MiB", "Query, s"], (line.cells() for line in lines))


@contextlib.contextmanager
def on_one_table(peer: str, rows: int) -> Iterator[Callable[..., Result]]:
    with tempfile.TemporaryDirectory(prefix="ferry_", dir=CACHE) as folder:

        def run(workload: str, *arguments: str) -> Result:
            result = launch.run(peer, workload, "--records", str(rows), "--table", f"{folder}/ferry", *arguments)
            print(json.dumps(result), flush=True)
            return result

        yield run


def peer_line(peer: str, rows: int) -> Line:
    """A peer's start-up is left out, and its query is warm."""
    loads, queries_s = [], []
    for tuning in launch.tunings(peer):
        with on_one_table(peer, rows) as run:
            loads.append(run("ferry", *tuning))
            queries_s.append(run("query", *tuning)["warm_query_s"])
    return Line(f"`{peer}`", rows, min(loads, key=lambda load: load["wall_no_startup_s"]), min(queries_s))


def own_lines(rows: int, more: int = 0) -> list[Line]:
    """Each query is the first of its runs, so that nothing is warm."""
    with on_one_table("ingestd", rows) as run:
        lines = [Line("ingestd", rows, run("ferry"), run("query")["wall_no_startup_s"])]
        if more:
            append = ["--append", str(more)]
            lines += [
                Line(f"{more:,} rows appended", rows + more, run("ferry", *append),
                     run("query", *append)["wall_no_startup_s"]),
                Line("The version before that", rows, None, run("query", "--as-of", "~1")["wall_no_startup_s"]),
            ]
    return lines


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=positive, default=THESIS_ROWS, help="the full size")
    parser.add_argument("--append", type=positive, default=APPENDED_ROWS, help="rows added to the full table")
    parser.add_argument("--peer", action="append", default=[BASELINE], help=f"one more beside {BASELINE}")
    parser.add_argument("--alone", action="store_true", help="run no peer")
    args = parser.parse_args()
    peers = [] if args.alone else [peer_line(peer, args.rows // 4) for peer in args.peer]
    [quarter] = own_lines(args.rows // 4)
    larger = own_lines(args.rows // 2) + own_lines(args.rows, args.append)

    print("\n" + table([*peers, quarter, *larger]))
    for peer in peers:
        assert peer.load and quarter.load
        ratio = peer.load["wall_no_startup_s"] / quarter.load["wall_no_startup_s"]
        print(f"Against {peer.name}, the load is {ratio:.1f} times as fast, "
              f"and the query {peer.query_s / quarter.query_s:.1f} times.")
    if (args.rows, args.append) == (THESIS_ROWS, APPENDED_ROWS):
        page.publish({"ferry-sizes": table(larger)})


if __name__ == "__main__":
    try:
        main()
    except launch.RunFailed as failure:
        sys.exit(str(failure))
