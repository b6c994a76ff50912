"""Runs each fuzzer in turn, and prints its figures as a row of the table in docs/limits.md.

Its corpus, its output and any input that failed are kept in BUILD/fuzz/NAME. `BUILD/tests/fuzz/fuzz_NAME FILE` runs one
input again.
"""

import argparse
import os
import re
import subprocess
import sys
import time
from pathlib import Path

from seeds import SEEDS

LONGEST_INPUT = {"archs": 256, "versions": 128, "fatbins": 32768}


def run(build, name, seconds):
    folder = build / "fuzz" / name
    corpus = folder / "corpus"
    corpus.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(SEEDS[name]()):
        (corpus / f"seed-{number}").write_bytes(seed if isinstance(seed, bytes) else seed.encode())
    command = [
        build / f"tests/fuzz/fuzz_{name}",
        corpus,
        f"-max_total_time={seconds}",
        f"-max_len={LONGEST_INPUT.get(name, 4096)}",
        f"-dict={Path(__file__).with_name('words.dict')}",
        f"-artifact_prefix={folder}/",
        "-timeout=20",
    ]
    started, before = time.monotonic(), os.times()
    with (folder / "output.txt").open("w") as output:
        status = subprocess.run(command, stderr=output, check=False).returncode
    cpu = sum(os.times()[2:4]) - sum(before[2:4])
    text = (folder / "output.txt").read_text(errors="replace")
    if status != 0:
        print(f"fuzz_{name} failed:", re.split(r"(?m)^#\d+\t.*\n", text)[-1], sep="\n")
        return False
    inputs, edges = re.search(r"#(\d+)\s+DONE\s+cov: (\d+)", text).groups()
    print(f"| {name} | {time.monotonic() - started:.0f} | {cpu:.0f} | {int(inputs):,} | {int(edges):,} |", flush=True)
    return True


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("seconds", type=int, help="for each fuzzer")
    parser.add_argument("names", nargs="*", help=f"some of {', '.join(SEEDS)}; all by default")
    arguments = parser.parse_args()
    print("| Fuzzer | Seconds | CPU seconds | Inputs | Edges covered |\n|---|---|---|---|---|", flush=True)
    passed = [run(arguments.build, name, arguments.seconds) for name in arguments.names or SEEDS]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
