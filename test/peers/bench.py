#!/usr/bin/env -S python3 -B
"""Measure ingestd against each of its targets, and write the tables of docs/performance.md.

Each result is stored as it comes. A run that fails costs only its own figures, and makes the exit status 1.
"""

import argparse
import json
import os
import sys
import time
from pathlib import Path

import common
from common import CACHE, Result

if __name__ == "__main__":
    common.enter_venv()

import environment
import launch
import page
import report
from plan import SLOW_PART, Plan, Step

TIMEOUT_S = 900  # for one run


class Ledger:
    """Results, one JSON line for each run. The last line for a step counts, and a failure's has no result."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def start_afresh(self) -> None:
        if self.path.exists():
            self.path.replace(self.path.with_suffix(".previous.jsonl"))

    def add(self, part: str, step: Step, result: Result | None) -> None:
        with self.path.open("a") as file:
            print(json.dumps({"part": part, "step": step.name, "result": result}), file=file)

    def results(self) -> dict[tuple[str, str], Result | None]:
        lines = self.path.read_text().splitlines() if self.path.exists() else []
        return {(entry["part"], entry["step"]): entry["result"] for entry in map(json.loads, lines)}

    def whole_parts(self, parts: dict[str, list[Step]]) -> dict[str, list[Result]]:
        """A median, or a peer's better tuning, needs every run of its part."""
        results = self.results()
        found = {part: [run for step in steps if (run := results.get((part, step.name)))]
                 for part, steps in parts.items()}
        return {part: runs for part, runs in found.items() if len(runs) == len(parts[part])}


def measure(steps: list[tuple[str, Step]], ledger: Ledger) -> list[str]:
    """Returns the names of the steps that failed."""
    build = environment.build()
    common.build_ingestd()
    os.environ["INGESTD"] = str(common.INGESTD)  # so that no run builds it again
    began, failed = time.monotonic(), []
    for n, (part, step) in enumerate(steps, 1):
        minutes, seconds = divmod(int(time.monotonic() - began), 60)
        print(f"[{minutes:02}:{seconds:02}] {n} of {len(steps)}, {part}: {step.name}", flush=True)
        try:
            result = launch.run(step.peer, step.workload, *step.arguments, "--timeout", str(TIMEOUT_S))
        except launch.RunFailed as failure:
            print(f"        FAILED: {failure}", flush=True)
            failed.append(f"{part} ({step.name})")
            ledger.add(part, step, None)
        else:
            headline = ("records_per_s", "second_half_records_per_s", "p50_s", "p99_s", "cpu_s", "largest_rss_mb")
            print("       ", *(f"{name}={result[name]:,}" for name in headline if name in result), flush=True)
            ledger.add(part, step, result | {"build": build, "date": time.strftime("%Y-%m-%d")})
    return failed


def parse_arguments() -> argparse.Namespace:
    names = list(Plan(1).parts())
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="*", choices=names, metavar="PART",
                        help=f"run only these, and keep the stored results of the others: {', '.join(names)}")
    parser.add_argument("--resume", action="store_true", help="skip each run whose result is stored")
    parser.add_argument(f"--{SLOW_PART}", action="store_true", help="also run the slower peers, for half an hour")
    parser.add_argument("--scale", type=float, default=1, help="a share of every size; only 1 writes the docs")
    parser.add_argument("--prepare", action="store_true", help="only fill the topics and write the CSV files")
    args = parser.parse_args()
    if not args.scale >= 0.001:
        parser.error("--scale must be at least 0.001")
    return args


def main() -> None:
    args = parse_arguments()
    plan = Plan(args.scale)
    if args.prepare:
        plan.prepare()
        return
    page.with_blocks(report.blocks({}))  # a page that lacks a block should fail before the runs, not after
    parts, ledger = plan.parts(), Ledger(CACHE / f"results-{args.scale:g}.jsonl")
    if args.only is None and not args.resume:
        ledger.start_afresh()
    chosen = set(parts) - {SLOW_PART} if args.only is None else set(args.only)
    chosen |= {SLOW_PART} if args.slow_peers else set()
    stored = ledger.results() if args.resume else {}
    steps = [(part, step) for part in parts if part in chosen for step in parts[part]
             if not stored.get((part, step.name))]
    failed = measure(steps, ledger) if steps else []

    blocks = report.blocks(ledger.whole_parts(parts))
    print("", *blocks.values(), f"The results are in {ledger.path}", sep="\n\n")
    if args.scale == 1:
        page.publish(blocks)
    if failed:
        sys.exit(f"failed: {'; '.join(failed)}. --resume runs them again.")


if __name__ == "__main__":
    main()
