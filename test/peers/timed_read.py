#!/usr/bin/env python3
"""Time one read of a table, by hudi-rs or by a command, and print what it cost as JSON."""

import argparse
import importlib
import json
import os
import resource
import subprocess
import sys
import time
from collections.abc import Iterable
from typing import Any

KIB = 1024


def hudi_rs_batches(folder: str, stream: bool) -> Iterable[Any]:
    """Only the table's own columns are asked for."""
    from hudi import HudiReadOptions, HudiTableBuilder

    table = HudiTableBuilder.from_base_uri(folder).build()
    columns = [name for name in table.get_schema().names if not name.startswith("_hoodie_")]
    options = HudiReadOptions().with_projection(columns).with_batch_size(8192)
    return table.read_stream(options) if stream else table.read(options)


def by_hudi_rs(folder: str, stream: bool) -> dict[str, float]:
    """Python's start and imports are not timed."""
    importlib.import_module("hudi")
    started, cpu = time.perf_counter(), time.process_time()
    rows = sum(batch.num_rows for batch in hudi_rs_batches(folder, stream))
    return {"rows": rows, "wall": time.perf_counter() - started, "cpu": time.process_time() - cpu}


def by_command(command: list[str]) -> dict[str, float]:
    """A child's peak memory starts at its parent's, which is why this small process runs every reader."""
    started = time.perf_counter()
    own = command[0] == "hudi-rs"
    if own:
        command = [sys.executable, __file__, "--here", *command]
    done = subprocess.run(command, stdout=subprocess.PIPE if own else subprocess.DEVNULL, check=True)
    wall, usage = time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN)
    cost = {"wall": wall, "cpu": usage.ru_utime + usage.ru_stime, "peak": usage.ru_maxrss / KIB}
    if own:
        cost.update(json.loads(done.stdout))
    return cost


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--here", action="store_true", help=argparse.SUPPRESS)
    parser.add_argument("command", nargs=argparse.REMAINDER, help="hudi-rs read|stream FOLDER, or any command")
    args = parser.parse_args()
    if args.here:
        print(json.dumps(by_hudi_rs(os.path.abspath(args.command[2]), stream=args.command[1] == "stream")))
    else:
        print(json.dumps(by_command(args.command)))
