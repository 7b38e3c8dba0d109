"""Answers a check with DuckDB's Python package, over the rows that a reader gives."""

import itertools
import subprocess

import duckdb
import pyarrow as pa

from common import INGESTD, Result
from timed_read import hudi_rs_batches


def first_row(db: duckdb.DuckDBPyConnection, sql: str) -> Result:
    result = db.sql(sql.replace("`", '"'))
    return dict(zip(result.columns, result.fetchall()[0], strict=True))


def over(rows: pa.RecordBatchReader, sql: str) -> Result:
    with duckdb.connect() as db:
        db.register("t", rows)
        return first_row(db, sql)


def by_ingestd(table: str, sql: str) -> Result:
    with subprocess.Popen([INGESTD, "read", table, "--format", "arrow"], stdout=subprocess.PIPE) as read:
        row = over(pa.ipc.open_stream(read.stdout), sql)
    if read.returncode:
        raise subprocess.CalledProcessError(read.returncode, read.args)
    return row


def by_hudi_rs(table: str, sql: str, stream: bool) -> Result:
    batches = iter(hudi_rs_batches(table, stream))
    first = next(batches)
    return over(pa.RecordBatchReader.from_batches(first.schema, itertools.chain([first], batches)), sql)
