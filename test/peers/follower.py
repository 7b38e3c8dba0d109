"""A following `ingestd pull`, and the time at which each change came out of it."""

import json
import os
import subprocess
import sys
import threading
import time

from common import INGESTD

Change = tuple[str, int]  # id and ts


class Follower:
    """Follows a table from its newest commit. The output is parsed only afterwards, to leave the cores to ingestd."""

    def __init__(self, table: str) -> None:
        history = subprocess.check_output([INGESTD, "history", table, "--format", "jsonl"])
        cursor = json.loads(history.splitlines()[-1])["commit"]
        self.pull = subprocess.Popen([INGESTD, "pull", table, "--follow", "--since", cursor, "--format", "jsonl"],
                                     stdin=subprocess.DEVNULL, stdout=subprocess.PIPE)
        self.chunks: list[tuple[float, bytes]] = []
        self.reader = threading.Thread(target=self.read, daemon=True)
        self.reader.start()

    def read(self) -> None:
        assert self.pull.stdout
        while chunk := os.read(self.pull.stdout.fileno(), 1 << 20):
            self.chunks.append((time.time(), chunk))

    def stop(self) -> None:
        self.pull.kill()
        self.pull.wait()
        self.reader.join()

    def arrivals(self, expected: set[Change]) -> dict[Change, float]:
        """Stops the pull, and exits unless it gave exactly the expected changes, once each."""
        deadline = time.monotonic() + 30
        while sum(chunk.count(b"\n") for _, chunk in self.chunks) < len(expected) and time.monotonic() < deadline:
            time.sleep(0.1)
        self.stop()
        arrived: list[tuple[Change, float]] = []
        unfinished = b""
        for at, chunk in self.chunks:
            *lines, unfinished = (unfinished + chunk).split(b"\n")
            arrived += [((row["id"], row["ts"]), at) for row in map(json.loads, lines)]
        times = dict(arrived)
        if len(arrived) != len(expected) or times.keys() != expected:
            sys.exit(f"the pull missed {len(expected - times.keys())} changes, made up "
                     f"{len(times.keys() - expected)} and repeated {len(arrived) - len(times)}")
        return times
