"""python -m benchmarks [NAME ...]: prints the rows of docs/performance.md."""

import argparse
import os
import platform
import random
import tempfile
from pathlib import Path

import psutil

from benchmarks import asking, formats, loading, receiving
from benchmarks.measuring import Bench

BENCHMARKS = {
    each.__name__: each
    for each in (
        loading.load,
        receiving.receive,
        loading.memory,
        loading.growth,
        loading.increment,
        formats.formats,
        asking.questions,
        loading.start,
    )
}

parser = argparse.ArgumentParser(
    formatter_class=argparse.RawDescriptionHelpFormatter,
    epilog="\n".join(f"{name}: {each.__doc__}" for name, each in BENCHMARKS.items()),
)
parser.add_argument("names", nargs="*", metavar="NAME", help="Default: all.")
parser.add_argument("--seed", type=int, default=random.randrange(10**6), help="Default: a fresh one.")
parser.add_argument("--scale", type=float, default=1, help="Multiplies the size of every input.")
parser.add_argument("--peer", action="append", default=[], metavar="NAME=PYTHON", help="mlflow or phoenix.")
options = parser.parse_args()
if unknown := set(options.names) - BENCHMARKS.keys():
    parser.error(f"no benchmark named {min(unknown)}")
machine = f"{os.cpu_count()} cores, {psutil.virtual_memory().total / 2**30:.0f} GiB, {platform.machine()}"
print(f"{machine}, Python {platform.python_version()}, seed {options.seed}, load {os.getloadavg()[0]:.1f}")
for name in options.names or BENCHMARKS:
    with tempfile.TemporaryDirectory(prefix="toolsift-benchmark-") as folder:
        peers = dict(peer.split("=", 1) for peer in options.peer)
        BENCHMARKS[name](Bench(Path(folder), options.seed, options.scale, peers))
