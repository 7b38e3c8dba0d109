"""Turns results into the blocks of docs/performance.md. Whatever lacks a result says so."""

from collections.abc import Callable
from functools import partial

import environment
from common import Result
from figures import GOALS, Goal, NotMeasured, Results, cpu_us, rate, seconds, warm_cpu_us, warm_rate
from page import table
from plan import SLOW_PART

Row = list[str]
STAGES = ("decode", "route", "write", "journal", "index", "compact")


def rows(*makers: Callable[[], Row]) -> list[Row]:
    """Those that were measured."""
    made = []
    for make in makers:
        try:
            made.append(make())
        except NotMeasured:
            continue
    if not made:
        raise NotMeasured
    return made


def peer_name(run: Result) -> str:
    return "ingestd" if run["peer"] == "ingestd" else f"`{run['peer']}{' --quick-jit' * run.get('quick_jit', False)}`"


def targets(results: Results) -> str:
    def row(goal: Goal) -> Row:
        bars = [f"{bar:g}{goal.unit}" for bar in (goal.target, goal.aim)]
        try:
            figure = goal.figure(results)
        except NotMeasured:
            return [goal.work, "Not measured", *bars, ""]
        return [goal.work, f"**{figure:,.{2 if figure < 30 else 0}f}{goal.unit}**", *bars, goal.reached(figure)]

    return table(["Work", "Figure", "Target", "Aim", "Reached"], map(row, GOALS))


def versions(results: Results) -> str:
    own = [run for runs in results.parts.values() for run in runs if run["peer"] == "ingestd"]
    if not own:
        raise NotMeasured
    dates, builds = (" and ".join(dict.fromkeys(run[name] for run in own)) for name in ("date", "build"))
    return (f"- Taken on {dates}, with ingestd at {builds}.\n- {environment.software()}.\n"
            f"- {environment.hardware()}.")


def upsert(results: Results) -> str:
    def row(name: str, run: Result, peak_mib: float) -> Row:
        return [name, f"{rate(run):,.0f}", "", f"{cpu_us(run):.2f}", f"{peak_mib:,.0f}"]

    def own(name: str, part: str) -> Row:
        return row(name, results.median(part), max(run["daemon_peak_mb"] for run in results.runs(part)))

    def with_compact() -> Row:
        peak_mib = max(run["compact"]["peak"] for run in results.runs("upsert"))
        return row("and then `compact`, with that command's peak", results.with_compact(), peak_mib)

    peers = [[peer_name(run), f"{rate(run):,.0f}", f"{run.get('second_half_records_per_s', 0):,}",
              f"{warm_cpu_us(run):.2f}", f"{run['peak_rss_mb']:,}"]
             for run in results.any_runs("upsert-peers", SLOW_PART)]
    return table(["", "Records/s", "Second half", "CPU µs/record", "Peak MiB"], peers + rows(
        partial(own, "ingestd", "upsert"), with_compact,
        partial(own, "ingestd, with `memory: 256MiB`", "small-memory"),
        partial(own, "ingestd, with ten times the messages and keys", "many-keys"),
        partial(own, "ingestd, to MinIO", "minio"),
    ))


def upsert_notes(results: Results) -> str:
    def cost() -> Row:
        slowest, *_, fastest = sorted(map(rate, results.runs("upsert")))
        return [f"The fastest peer is `{results.fastest_peer()['peer']}`. It spends **{results.cpu_saving():.1f}** "
                f"times ingestd's CPU on a record. ingestd's runs gave {slowest:,.0f} to {fastest:,.0f} records/s."]

    def small_memory() -> Row:
        ratio = rate(results.median("small-memory")) / warm_rate(results.fastest_peer())
        return [f"With `memory: 256MiB`, ingestd is {ratio:.2f} times as fast as that peer."]

    def minio() -> Row:
        run = results.median("minio")
        return [f"In the {seconds(run):.1f} s of the run to MinIO, MinIO took {run['minio_cpu_s']:.1f} s of CPU "
                f"and the proxy {run['proxy_cpu_s']:.1f} s, from the same cores."]

    return "\n".join(f"- {note}" for [note] in rows(cost, small_memory, minio))


def floor(results: Results) -> str:
    least, own = results.median("floor"), results.median("upsert")
    stages = table(["Stage", *(f"`{stage}`" for stage in STAGES)],
                   [["Seconds", *(f"{own['stage_s'].get(stage, 0):.2f}" for stage in STAGES)]])
    return (f"The floor is {rate(least):,.0f} records/s, at {cpu_us(least):.2f} µs of CPU for each. ingestd takes "
            f"**{rate(least) / rate(own):.1f}** times as long, and **{cpu_us(own) / cpu_us(least):.1f}** times the "
            f"CPU.\nIts {seconds(own):.1f} s go to these [stages](metrics.md#where-the-time-goes), of which `decode` "
            f"and `compact` run beside the others:\n\n{stages}")


def shapes(results: Results) -> str:
    def row(shape: str) -> Row:
        run = results.median(shape)
        records, requests = run["records"], run["requests"]
        speed = ["Above"] * 2 if shape == "upsert" else [f"{rate(run):,.0f}", f"{cpu_us(run):.2f}"]
        return [f"`{shape}`", *speed,
                *(f"{run[size] / records:.1f}" for size in ("bytes_on_disk", "bytes_with_compact")),
                *(f"{count / records * 1e6:.1f}" for count in (sum(requests.values()), requests["put"]))]

    header = ["Shape", "Records/s", "CPU µs/record", "Bytes written/record", "With `compact`",
              "Requests/million records", "Of those, PUTs"]
    return table(header, rows(*(partial(row, shape) for shape in ("upsert", "history", "latest"))))


def freshness(results: Results) -> str:
    def row(run: Result) -> Row:
        delays = [f"{run[name] * 1000:,.0f}" for name in ("p50_s", "p99_s")]
        if run["peer"] != "ingestd":
            return [peer_name(run), "Empty", *delays, *[""] * 4]
        return ["ingestd", f"{run['rows']:,} rows" if run["rows"] else "Empty", *delays,
                f"{run['rewriting_share']:.0%}",
                *(str(run[count]) for count in ("rewrites_completed", "folds_completed", "most_logs"))]

    runs = results.any_runs("freshness-peers", "freshness", "freshness-large")
    header = ["", "Table", "p50, ms", "p99, ms", "Time with a rewrite running", "Rewrites completed",
              "Folds completed", "Most logs in a slice"]
    return table(header, rows(*(partial(row, run) for run in runs)))


def ferry(results: Results) -> str:
    return table(["", "Load, s", "CPU s", "Peak MiB"], (
        [peer_name(run), f"{seconds(run):.1f}", f"{run['cpu_no_startup_s']:.1f}", f"{run['largest_rss_mb']:,}"]
        for run in [*results.any_runs("ferry-peers"), results.median("ferry")]))


def scan(results: Results) -> str:
    run = results.median("scan")
    way = {"read": "read", "stream": "read_stream"}[run["hudi_rs_scan"]["way"]]
    return table(["Reader", "Seconds", "CPU s", "Peak MiB"], (
        [name, f"{cost['wall']:.2f}", f"{cost['cpu']:.2f}", f"{cost['peak']:,.0f}"]
        for name, cost in [(f"hudi-rs, `{way}`", run["hudi_rs_scan"]), ("ingestd, to Arrow", run["scan"])]))


def blocks(parts: dict[str, list[Result]]) -> dict[str, str]:
    def block(write: Callable[[Results], str]) -> str:
        try:
            return write(Results(parts))
        except NotMeasured:
            return "Not measured."

    writers = (targets, versions, upsert, upsert_notes, floor, shapes, freshness, ferry, scan)
    return {write.__name__.replace("_", "-"): block(write) for write in writers}
