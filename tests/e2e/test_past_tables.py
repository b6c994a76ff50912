"""`check` on releases newer than its tables: a copy of the program forgets the installed CUDA and torch."""

import re
import subprocess
from importlib.metadata import version
from pathlib import Path

import pytest
from sandbox import needs_nvcc

TABLES = Path(__file__).resolve().parents[2] / "data/tables"
pytestmark = needs_nvcc


def without_rows(program, table, first):
    """The tables are embedded as text, so rows go by being renamed."""
    text = (TABLES / table).read_bytes()
    start = text.index(f'[[row]]\nversion = "{first}"'.encode())
    assert program.count(text) == 1
    return program.replace(text, text[:start] + text[start:].replace(b"[[row]]", b"[[old]]"))


@pytest.fixture(scope="module")
def torchmake(torchmake, tmp_path_factory):
    nvcc = subprocess.run(["nvcc", "--version"], capture_output=True, text=True, check=True).stdout
    program = without_rows(torchmake.path.read_bytes(), "cuda.toml", re.search(r"release ([\d.]+)", nvcc)[1])
    program = without_rows(program, "torch.toml", re.match(r"\d+\.\d+", version("torch"))[0])
    older = type(torchmake)()
    older.path = tmp_path_factory.mktemp("older") / "torchmake"
    older.path.write_bytes(program)
    older.path.chmod(0o755)
    return older


def errors(result):
    return [finding for finding in result["findings"] if finding["severity"] == "error"]


def test_what_works_passes_and_is_said_to_be_newer(extension):
    result = extension.command("check", TORCH_CUDA_ARCH_LIST="9.0")
    assert sum("newer than torchmake's tables" in finding["summary"] for finding in result["findings"]) == 2
    assert "table" not in result["facts"]["cuda.gcc_max"]["from"]


def test_an_architecture_that_the_toolkit_dropped_is_refused(extension):
    found = errors(extension.command("check", status=1, TORCH_CUDA_ARCH_LIST="3.5"))
    assert any(finding["family"] == "gpu-arch" and "nvcc" in str(finding["evidence"]) for finding in found)


def test_a_gcc_that_the_toolkit_refuses_is_refused(extension):
    newer = extension.program("future-gcc", 'exec gcc -U__GNUC__ -D__GNUC__=99 -w "$@"')
    found = errors(extension.command("check", status=1, TORCH_CUDA_ARCH_LIST="9.0", CC=str(newer)))
    assert [finding["id"] for finding in found] == ["gcc-too-new-for-nvcc"]


def test_a_compiler_without_the_standard_that_torch_needs_is_refused(extension):
    script = 'case "$*" in *-std=c++2*) echo "g++: error: unrecognized command line option \'$1\'" >&2; exit 1;; esac'
    older = extension.program("past-g++", f'{script}\nexec g++ "$@"')
    found = errors(extension.command("check", status=1, TORCH_CUDA_ARCH_LIST="9.0", CXX=str(older)))
    assert [finding["family"] for finding in found] == ["host-compiler"]
