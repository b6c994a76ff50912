"""Runs each fuzzer in turn, and prints its figures, which docs/benchmarks.md reports.

Its corpus, its output and any input that failed are kept in BUILD/fuzz/NAME. `BUILD/tests/fuzz/fuzz_NAME FILE` runs one
input again.
"""

import argparse
import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

from seeds import SEEDS

LONGEST_INPUT = {"archs": 256, "versions": 128, "fatbins": 32768}


def cpu_seconds(process):
    user, system = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def run(build, name, seconds):
    folder = build / "fuzz" / name
    corpus = folder / "corpus"
    corpus.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(SEEDS[name]()):
        (corpus / f"seed-{number}").write_bytes(seed if isinstance(seed, bytes) else seed.encode())
    command = [
        build / f"tests/fuzz/fuzz_{name}",
        corpus,
        f"-max_len={LONGEST_INPUT.get(name, 4096)}",
        f"-dict={Path(__file__).with_name('words.dict')}",
        f"-artifact_prefix={folder}/",
        "-timeout=60",
        "-print_final_stats=1",
    ]
    started, cpu = time.monotonic(), 0
    with (folder / "output.txt").open("w") as output, subprocess.Popen(command, stderr=output) as fuzzer:
        # libFuzzer's own limit is on wall time, of which a busy machine gives it little.
        while fuzzer.poll() is None and (cpu := cpu_seconds(fuzzer)) < seconds:
            time.sleep(0.5)
        fuzzer.send_signal(signal.SIGUSR1)
    text = (folder / "output.txt").read_text(errors="replace")
    if fuzzer.returncode != 0:
        print(f"fuzz_{name} failed:", re.split(r"(?m)^#\d+\t.*\n", text)[-1], sep="\n")
        return False
    inputs = re.search(r"number_of_executed_units: (\d+)", text)[1]
    edges = max(map(int, re.findall(r" cov: (\d+)", text)), default=0)
    print(f"| {name} | {time.monotonic() - started:.0f} | {cpu:.0f} | {int(inputs):,} | {int(edges):,} |", flush=True)
    return True


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("seconds", type=int, help="of CPU, for each fuzzer")
    parser.add_argument("names", nargs="*", help=f"some of {', '.join(SEEDS)}; all by default")
    arguments = parser.parse_args()
    print("| Fuzzer | Seconds | CPU seconds | Inputs | Edges covered |\n|---|---|---|---|---|", flush=True)
    passed = [run(arguments.build, name, arguments.seconds) for name in arguments.names or SEEDS]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
