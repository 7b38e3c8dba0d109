"""The versions and the hardware that figures are taken with."""

import os
import platform
import re
import subprocess
from importlib.metadata import version
from pathlib import Path

from common import CACHE, CORES, INGESTD, KIT, REPOSITORY


def output(*command: str | Path) -> str:
    return subprocess.check_output(command, cwd=REPOSITORY, stderr=subprocess.STDOUT, text=True).strip()


def first(pattern: str, text: str) -> str:
    found = re.search(pattern, text, re.MULTILINE)
    return found[1] if found else "unknown"


def build() -> str:
    if os.environ.get("INGESTD"):
        return f"a given binary, `{output(INGESTD, 'version')}`"
    changed = output("git", "status", "--porcelain", "--", "*.go", "*.pgo", "go.mod")
    commit = f"`{output('git', 'rev-parse', '--short', 'HEAD')}`" + " with changes" * bool(changed)
    return f"commit {commit}, built by Go {output('go', 'env', 'GOVERSION').removeprefix('go')}"


def software() -> str:
    jars = (KIT / "setup").read_text()
    return ", ".join(f"{name} {number}" for name, number in {
        "Apache Kafka": first(r"^jars kafka \S+:([\d.]+)", jars),
        "Spark": version("pyspark"),
        "Hudi": first(r"^jars spark-hudi \S+:([\d.]+)", jars),
        "Java": first(r'version "(.+?)"', output("java", "-version")),
        "delta-rs": version("deltalake"),
        "hudi-rs": version("hudi"),
        "MinIO": first(r"^minio_version=(\S+)", (REPOSITORY / "test/stores/stores").read_text()),
    }.items())


def hardware() -> str:
    processors = Path("/proc/cpuinfo").read_text()
    model = first(r"^model name\s*: (.+)", processors)
    memory_gib = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    file_system = output("df", "--output=fstype", CACHE).split()[-1]
    return (f"{CORES} cores of {model}{' in a virtual machine' * (' hypervisor' in processors)}, "
            f"{memory_gib:.0f} GiB of memory, {file_system}, Linux {platform.release().partition('-')[0]}")
