"""A MinIO of the run's own, behind a proxy that delays every request."""

import contextlib
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from http.client import HTTPConnection
from pathlib import Path

from common import CACHE, REPOSITORY, build, free_address

BUCKET = "peers"
TABLE = f"s3://{BUCKET}/table"


def ask_stores(question: str) -> str:
    return subprocess.check_output([REPOSITORY / "test/stores/stores", question], text=True).strip()


def await_health(address: str) -> None:
    deadline = time.monotonic() + 60
    while time.monotonic() < deadline:
        with contextlib.suppress(OSError), contextlib.closing(HTTPConnection(address, timeout=5)) as server:
            server.request("GET", "/minio/health/cluster")
            if server.getresponse().status == 200:
                return
        time.sleep(0.2)
    sys.exit("MinIO did not start")


@contextlib.contextmanager
def serving(delay_ms: int) -> Iterator[dict[str, int]]:
    """Point this process and its children at the proxy, with made-up keys. Yields the servers' process ids."""
    minio, proxy = ask_stores("minio-path"), build("test/peers/delay")
    if not Path(minio).exists():
        sys.exit("run test/stores/stores setup first")
    os.environ.update(re.findall(r"^export (\w+)=(.*)$", ask_stores("env"), re.MULTILINE))
    settings = {
        "MINIO_ROOT_USER": os.environ["AWS_ACCESS_KEY_ID"], "MINIO_ROOT_PASSWORD": os.environ["AWS_SECRET_ACCESS_KEY"],
        "MINIO_UPDATE": "off", "MINIO_BROWSER": "off", "MINIO_CALLHOME_ENABLE": "off",
    }
    with contextlib.ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="minio-", dir=CACHE))
        os.makedirs(f"{folder}/data/{BUCKET}")

        def start(*command: str) -> int:
            server = stack.enter_context(
                subprocess.Popen(command, cwd=folder, env=os.environ | settings, stdout=sys.stderr))
            stack.callback(server.kill)
            return server.pid

        near = free_address()
        pids = {"minio": start(minio, "server", "data", "--address", near, "--certs-dir", "certs", "--quiet")}
        await_health(near)
        far = free_address()
        pids["proxy"] = start(str(proxy), "-listen", far, "-to", near, "-delay", f"{delay_ms}ms")
        await_health(far)
        os.environ["AWS_ENDPOINT_URL_S3"] = f"http://{far}"
        yield pids
