"""The pairs of nvcc and GCC that `plan` keeps or replaces, tried with the real tools."""

import subprocess

import pytest
import tools

pytestmark = pytest.mark.slow

ACCEPTED = {"12.1": [11, 12], "12.4": [12, 13], "12.6": [13], "12.8": [13, 14], "12.9": [14], "13.0": [14, 15]}
REFUSED = {"12.1": [13, 14], "12.4": [14, 15], "12.6": [14, 15], "12.8": [15], "12.9": [15, 16], "13.0": [16]}
PAIRS = [(cuda, gcc, table is ACCEPTED) for table in (ACCEPTED, REFUSED) for cuda in table for gcc in table[cuda]]


def output_of(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


@pytest.mark.parametrize(("cuda", "gcc", "accepted"), PAIRS)
def test_plan_keeps_the_installed_gcc_just_where_nvcc_takes_it(torchmake, tmp_path, cuda, gcc, accepted):
    nvcc = tools.conda("cuda-nvcc-impl", "cuda-cudart-dev", f"cuda-version={cuda}") / "bin/nvcc"
    cxx = tools.gcc(gcc)["CXX"]
    paste = output_of(nvcc, "--version") + output_of(cxx, "--version")
    plans = torchmake.json("plan", "--gpu", "A100", "--cuda", cuda, "--from", "-", input=paste)["plans"]
    chosen = {int(plan["versions"]["gcc"].split(".")[0]) for plan in plans if plan["kind"] == "source"}
    assert chosen and (gcc in chosen) == accepted

    source = tmp_path / "kernel.cu"
    source.write_text("#include <cmath>\n#include <functional>\n__global__ void fill(float* x) { *x = 1; }\n")
    command = [nvcc, "-ccbin", cxx, "-std=c++17", "-arch=sm_80", "-c", source]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert (done.returncode == 0) == accepted, done.stderr
    assert accepted or "unsupported GNU version" in done.stderr
