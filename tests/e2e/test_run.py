"""`run`, and what `check` says of compiling at run time."""

import json
import os
import pty
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest

PROGRAM = """
import sys
from torch.utils.cpp_extension import load_inline
import ctypes
source = 'extern "C" int answer() { return %s; }' % sys.argv[1]
library = load_inline("tiny", source, no_implicit_headers=True, is_python_module=False)
print(ctypes.CDLL(library).answer())
"""


@pytest.fixture
def bare(sandbox):
    """A Python without torch, for what does not compile."""
    sandbox.borrow(lambda name: False)
    return sandbox


def run(sandbox, *command, variables=None, **options):
    environment = {**sandbox.environment, **(variables or {})}
    return sandbox.torchmake("run", "--python", sandbox.venv, "--", *command, env=environment, **options)


def test_arguments_streams_and_status_are_the_programs(bare):
    words = ["[1,2]", "", "--json", "--", "-y", "a b", "build"]
    script = "import json, sys; print(json.dumps([sys.argv[1:], input()])); sys.stderr.write('aside'); sys.exit(7)"
    done = run(bare, bare.python, "-c", script, *words, input="typed\n")
    assert (done.returncode, json.loads(done.stdout), done.stderr) == (7, [words, "typed"], "aside")


def test_it_keeps_its_process_its_terminal_and_its_signals(bare):
    script = """if True:
        import os, signal, sys
        signal.signal(signal.SIGUSR1, lambda *_: os.write(1, b"caught\\n"))
        children = open(f"/proc/self/task/{os.getpid()}/children").read().split()
        print(os.getpid(), os.isatty(0), len(children), os.environ["TORCHMAKE_SOCKET"], flush=True)
        sys.stdin.read()"""
    keyboard, terminal = pty.openpty()
    command = [bare.torchmake.path, "run", "--", bare.python, "-c", script]
    with subprocess.Popen(command, env=bare.environment, stdin=terminal, stdout=subprocess.PIPE, text=True) as program:
        *said, socket = program.stdout.readline().split()
        assert said == [str(program.pid), "True", "0"] and Path(socket).is_socket()
        program.send_signal(signal.SIGUSR1)
        assert program.stdout.readline() == "caught\n"
        program.kill()
        assert program.wait() == -signal.SIGKILL
    for descriptor in (keyboard, terminal):
        os.close(descriptor)
    deadline = time.monotonic() + 30
    while Path(socket).parent.exists():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_a_stub_whose_server_was_killed_passes_through(bare):
    with tempfile.TemporaryDirectory(dir="/tmp") as folder, socket.socket(socket.AF_UNIX) as left_behind:
        left_behind.bind(f"{folder}/socket")
        script = f"TORCHMAKE_SOCKET={folder}/socket; ninja --version; launch echo stock"
        output = bare.run(bare.torchmake.path, "run", "--", "sh", "-ec", script)
    assert output.endswith(bare.run("ninja", "--version") + "stock\n")


def test_wrong_usage(bare):
    assert run(bare, "no-such-program").returncode == 127
    assert run(bare, __file__).returncode == 126
    for arguments in ([], ["--"], ["python", "train.py"]):
        done = bare.torchmake("run", *arguments)
        assert done.returncode == 2 and "after --" in done.stderr


def test_another_use_of_ninja_is_left_alone(bare):
    bare.root.mkdir()
    (bare.root / "build.ninja").write_text("rule make\n  command = touch $out\nbuild made: make\n")
    assert run(bare, "ninja", cwd=bare.root).returncode == 0
    assert bare.files() == {"build.ninja", ".ninja_log", "made"}


@pytest.mark.skipif(not shutil.which("ccache"), reason="there is no ccache")
def test_load_inline_runs_and_is_cached(sandbox):
    variables = {"CCACHE_DIR": str(sandbox.folder / "ccache")}
    for _ in range(2):
        shutil.rmtree(sandbox.folder / "cache/torch_extensions", ignore_errors=True)
        done = run(sandbox, sandbox.python, "-c", PROGRAM, "42", variables=variables)
        assert (done.returncode, done.stdout) == (0, "42\n"), done.stderr
    counts = dict(line.split("\t") for line in sandbox.run("ccache", "--print-stats", **variables).splitlines())
    assert int(counts["direct_cache_hit"]) + int(counts["preprocessed_cache_hit"]) == 1


def test_a_broken_compile_is_explained_at_the_end_of_the_traceback(sandbox):
    done = run(sandbox, sandbox.python, "-c", PROGRAM, "0; }\n#include <THC/THC.h>\nint other() { return 0")
    before, _, explanation = done.stderr.rpartition("torchmake explains:")
    assert done.returncode == 1 and "RuntimeError: Error building extension" in before
    assert "error[" in explanation and "THC" in explanation and "fix:" in explanation


class Installed:
    """A stand-in for an installed torch and Triton: `check` only reads their files."""

    def __init__(self, sandbox, lock="FileBaton(path)"):
        self.sandbox = sandbox
        sandbox.root.mkdir()
        self.torch = sandbox.site / "torch"
        self.triton = sandbox.site / "triton/backends/nvidia"
        for path, text in {
            self.torch / "__init__.py": "",
            self.torch / "version.py": "__version__ = '2.6.0'\ncuda = '12.4'\n",
            self.torch / "utils/cpp_extension.py": lock,
            self.torch / "_inductor/config.py": "",
            self.torch / "include/all.h": "",
            self.triton / "driver.py": "libraries = ['libcuda.so.1']",
        }.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
        self.build = sandbox.folder / f"cache/torch_extensions/py3{sys.version_info.minor}_cu124/op"
        self.build.mkdir(parents=True)

    def findings(self, **variables):
        environment = {**self.sandbox.environment, "USE_CUDA": "0", **variables}
        done = self.sandbox.torchmake("check", "--json", "--python", self.sandbox.venv, env=environment, cwd="/")
        found = json.loads(done.stdout)["findings"]
        return {one["id"]: one for one in found if one["id"].startswith(("jit-", "triton-", "torch-compile-"))}


def follow(finding):
    subprocess.run(finding["fixes"][0]["commands"][0], shell=True, check=True)


def test_a_lock_is_stale_once_its_owner_is_gone(bare):
    machine = Installed(bare)
    with open(machine.build / "lock", "x"):
        assert not machine.findings()
    follow(machine.findings()["jit-lock-stale"])
    assert not machine.findings()


def test_run_removes_a_lock_only_once_its_owner_is_gone(bare):
    lock = Installed(bare).build / "lock"
    with open(lock, "x"):
        assert "lock" not in run(bare, "true").stderr and lock.exists()
    assert "removed the lock" in run(bare, "true").stderr and not lock.exists()


def test_run_compiles_again_after_a_system_header_has_changed(sandbox, tmp_path):
    program = PROGRAM.replace("no_implicit", f"extra_cflags=['-isystem', '{tmp_path}'], no_implicit")
    for value in ("1", "2"):
        (tmp_path / "value.h").write_text(value + "\n")
        done = run(sandbox, sandbox.python, "-c", program, "\n#include <value.h>\n")
        assert done.stdout == value + "\n", done.stderr


def test_a_lock_file_is_harmless_where_the_kernel_holds_the_lock(bare):
    machine = Installed(bare, lock="with FileLock(path):")
    (machine.build / "lock").touch()
    assert not machine.findings()


def test_a_build_is_stale_once_torch_is_installed_anew(bare):
    machine = Installed(bare)
    (machine.build / "build.ninja").write_text(f"cflags = -isystem {machine.torch}/include\n")
    (machine.build / "main.o").touch()
    assert not machine.findings()
    shutil.rmtree(machine.torch / "include")
    (machine.torch / "include").mkdir()
    follow(machine.findings()["jit-build-predates-torch"])
    assert not machine.findings()


def test_what_triton_will_lack(bare):
    machine = Installed(bare)
    bare.program("nvidia-smi", 'echo "NVIDIA GB10, 12.1, 580.95, GPU-0"')
    del bare.environment["CUDA_VISIBLE_DEVICES"]
    old = bare.program("old-ptxas", "echo \"Allowed values: 'sm_80','sm_90','sm_120'\"")
    new = bare.program("new-ptxas", "echo \"Allowed values: 'sm_120','sm_121'\"")
    (machine.triton / "bin").mkdir()
    (machine.triton / "bin/ptxas").symlink_to(old)
    assert set(machine.findings(CC="absent", CXX="absent", TRITON_LIBCUDA_PATH=str(bare.root))) == {
        "triton-will-lack-compiler",
        "torch-compile-will-lack-compiler",
        "triton-will-lack-libcuda",
        "triton-ptxas-lacks-gpu",
    }
    (bare.root / "libcuda.so.1").touch()
    assert not machine.findings(TRITON_PTXAS_PATH=str(new), TRITON_LIBCUDA_PATH=str(bare.root))
