"""Seeded streams of messages. Expected answers come from plain numpy, never from a peer or from its SQL."""

from collections.abc import Iterator
from dataclasses import dataclass

import duckdb
import numpy as np
import pyarrow as pa

from common import PRIME

SEED = 1
FIRST_TS = 1_700_000_000_000_000
# Column: (largest value, decimals).
RANGES = {"psdx": (10, 6), "psdy": (10, 6), "psdz": (10, 6), "freq": (500, 3),
          "temp": (120, 3), "rpm": (3000, 3), "load": (1, 4)}
SITES = 8
DEVICES = 1000
HOT_DEVICES = 10_000
CHUNK = 100_000


@dataclass(frozen=True)
class Stream:
    """Each array but ids has one element for each message, in produce order."""

    key: np.ndarray  # messages with the same number are for the same row
    ts: np.ndarray
    late: np.ndarray  # older than the stored row, so without effect
    device: np.ndarray
    site: np.ndarray
    units: dict[str, np.ndarray]  # each measure, as a count of its last decimal
    ids: np.ndarray | None = None  # by key; a stream with none is keyed in Kafka by device

    def expected(self) -> dict[str, int]:
        """What the stream's check must give: for each key the greatest ts wins, and then the later message."""
        order = np.lexsort((self.ts, self.key))
        newest = order[np.append(np.diff(self.key[order]) != 0, True)]
        ts = self.ts[newest] % PRIME
        weight = self.device[newest] if self.ids is None else self.ids[self.key[newest], 0]
        sums = {"ts": ts, "ts_by_id": ts * weight, "device": self.device[newest], "site": self.site[newest]}
        return {"row_count": len(newest)} | {f"sum_{name}": int(values.sum()) for name, values in sums.items()} | {
            f"sum_{c}": int(self.units[c][newest].sum()) * 10 ** (6 - decimals) for c, (_, decimals) in RANGES.items()}

    def messages(self, start: int, stop: int) -> Iterator[list[tuple[str, str]]]:
        """Kafka keys and JSON values, a chunk at a time, since the text of a long stream outgrows memory."""
        db = duckdb.connect()
        devices = pa.array([f"device-{i:03}" for i in range(HOT_DEVICES)])
        sites = pa.array([f"site-{i}" for i in range(SITES)])
        for first in range(start, stop, CHUNK):
            part = slice(first, min(first + CHUNK, stop))
            columns = {"device": devices.take(self.device[part]), "site": sites.take(self.site[part])}
            if self.ids is not None:
                ids = pa.array(self.ids[self.key[part]].view("S36").ravel(), pa.binary(36))
                columns = {"id": ids.cast(pa.binary()).cast(pa.string())} | columns
            columns["ts"] = self.ts[part]
            columns |= {c: self.units[c][part] / 10**decimals for c, (_, decimals) in RANGES.items()}
            db.register("chunk", pa.table(columns))
            yield db.sql(f"SELECT {next(iter(columns))}, to_json(chunk)::VARCHAR FROM chunk").fetchall()


def random_ids(rng: np.random.Generator, count: int) -> np.ndarray:
    """UUID-shaped ASCII, one row of 36 bytes per id."""
    chars: np.ndarray = np.frombuffer(b"0123456789abcdef", np.uint8)[rng.integers(0, 16, (count, 36), np.uint8)]
    chars[:, [8, 13, 18, 23]] = ord("-")
    return chars


def event_times(key: np.ndarray, late: np.ndarray) -> np.ndarray:
    """One message per millisecond; the k-th late one in a row is k microseconds older than its stored row."""
    position = np.arange(len(key))
    ts = FIRST_TS + position * 1000
    by_key = np.argsort(key, kind="stable")
    stored = np.maximum.accumulate(np.where(late[by_key], 0, position))
    ts[by_key] = ts[by_key][stored] - (position - stored)
    return ts


def random_units(rng: np.random.Generator, count: int) -> dict[str, np.ndarray]:
    return {c: rng.integers(0, top * 10**decimals, count).astype(np.int32) for c, (top, decimals) in RANGES.items()}


def upsert(count: int, inserts: int = 1) -> Stream:
    """After the first inserts, half the messages update a random earlier id, and one in twenty of those is late."""
    rng = np.random.default_rng(SEED)
    is_new = np.concatenate([np.full(inserts, True), rng.permutation(np.arange(inserts, count) % 2 == 0)])
    ids_so_far = np.cumsum(is_new)
    key = np.where(is_new, ids_so_far - 1, rng.integers(0, ids_so_far))
    late = ~is_new & (rng.random(count) < 0.05)
    ts = event_times(key, late)
    ids = random_ids(rng, ids_so_far[-1])
    site = rng.integers(0, SITES, len(ids)).astype(np.int16)[key]
    device = rng.integers(0, DEVICES, len(ids)).astype(np.int16)[key]
    return Stream(key, ts, late, device, site, random_units(rng, count), ids)


def history(count: int) -> Stream:
    """Each device reports once a minute. One message in a hundred repeats a recent report's key, with new values."""
    rng = np.random.default_rng(SEED)
    is_new = np.append(True, rng.random(count - 1) >= 0.01)
    reports = np.cumsum(is_new)
    key = np.where(is_new, reports - 1, rng.integers(np.maximum(reports - 10 * DEVICES, 0), reports))
    device, ts = key % DEVICES, FIRST_TS + key * (60_000_000 // DEVICES)
    return Stream(key, ts, np.full(count, False), device, device % SITES, random_units(rng, count))


def latest(count: int) -> Stream:
    """Each message is the state of a random device, and one in twenty is late."""
    rng = np.random.default_rng(SEED)
    device = rng.integers(0, HOT_DEVICES, count)
    late = rng.random(count) < 0.05
    late[np.unique(device, return_index=True)[1]] = False  # a device's first message has nothing to be older than
    return Stream(device, event_times(device, late), late, device, device % SITES, random_units(rng, count))


def generate(shape: str, count: int) -> Stream:
    return upsert(count) if shape == "upsert" else {"history": history, "latest": latest}[shape](count)
