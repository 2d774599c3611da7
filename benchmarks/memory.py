"""Follows the peak memory of one long `jaxverify verify`, on Linux.

    python benchmarks/memory.py --corpus corpus.jsonl --claims FILE [FILE ...]

It checks the files' claims in order, and starts again at the first until it has checked 3,000.
"""

import argparse
import itertools
import re
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from timing import JAXVERIFY, Usage

from jaxverify.data.queries import read_queries
from jaxverify.files import write_jsonl


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    option = parser.add_argument
    option("--corpus", type=Path, required=True)
    option("--claims", type=Path, nargs="+", required=True)
    option("--count", type=int, default=3000)
    option("--every", type=int, default=300, metavar="N", help="report after every N claims")
    option("--precision", default="auto")
    arguments = parser.parse_args()
    claims = [{"claim": each.claim} for path in arguments.claims for each in read_queries(path)]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "claims.jsonl")
        write_jsonl(path, itertools.islice(itertools.cycle(claims), arguments.count))
        flags = "--claims", path, "--corpus", arguments.corpus, "--precision", arguments.precision
        command = [str(JAXVERIFY), "verify", "--format=jsonl", *map(str, flags)]
        start = time.perf_counter()
        with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
            for count, _ in enumerate(process.stdout or (), start=1):
                if count % arguments.every == 0 and count < arguments.count:
                    status = Path(f"/proc/{process.pid}/status").read_text()
                    report(count, start, int(re.findall(r"VmHWM:\s*(\d+)", status)[0]))
    if process.returncode:
        sys.exit(process.returncode)
    report(arguments.count, start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)


def report(count: int, start: float, kilobytes: int) -> None:
    usage = Usage(time.perf_counter() - start, kilobytes * 1024 / 1e9)
    print(f"{count} claims: {usage}", flush=True)


if __name__ == "__main__":
    main()
