"""Bad input, kills and a hostile disk."""

import io
import os
import random
import shutil
import signal
import subprocess
import tarfile
import tempfile
import time
from pathlib import Path

import pytest
from sandbox import contents, wait_until


@pytest.fixture
def tree(pytorch):
    with pytorch.users_work():
        yield pytorch


def test_kills_and_interrupts_leave_no_compiler_and_resume(tree):
    tree.environment["USE_CCACHE"] = "0"
    start = time.monotonic()
    tree.build()
    whole = time.monotonic() - start
    chance = random.Random(1)
    stopped = 0
    while stopped < int(os.environ.get("KILLS", 4)):
        if stopped % 2 == 0:
            tree.command("clean")
        else:
            (tree.root / "aten/common.h").touch()
        build = tree.start_build()
        time.sleep(chance.uniform(0.05, whole))
        sent = chance.choice([signal.SIGKILL, signal.SIGINT])
        build.send_signal(sent)
        status = build.wait()
        assert status in (0, 130 if sent == signal.SIGINT else -sent)
        stopped += status != 0
        assert tree.build()["build"]["verified"]
        assert tree.processes() == []


@pytest.mark.parametrize("sent", [signal.SIGKILL, signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_compiler_that_would_never_end_is_ended(tree, sent):
    compiler = tree.program("stuck++", 'case "$*" in *dot.cpp*) trap "" TERM; sleep 1000 ;; esac; exec c++ "$@"')
    build = tree.start_build(CXX=str(compiler), USE_CCACHE="0")
    wait_until(lambda: "sleep 1000 " in tree.processes())
    if sent == signal.SIGKILL:
        assert tree.refusal()["id"] == "tree-locked"
        assert tree.command("clean", status=1)["findings"][0]["id"] == "tree-locked"
    build.send_signal(sent)
    build.wait(timeout=120)
    wait_until(lambda: not tree.processes())


def test_the_live_line_names_a_step_that_hangs(tree):
    compiler = tree.program("stuck++", 'case "$*" in *dot.cpp*) sleep 1000 ;; esac; exec c++ "$@"')
    reader, terminal = os.openpty()
    environment = {**tree.environment, "CXX": str(compiler), "TERM": "xterm", "USE_CCACHE": "0", "MAX_JOBS": "2"}
    command = [tree.torchmake.path, "build", tree.root, "--python", tree.venv]
    with subprocess.Popen(command, env=environment, stdin=terminal, stdout=terminal, stderr=terminal) as build:
        os.close(terminal)
        shown = b""
        while not any(
            b"[24/27]" in line and b" 0% CPU" in line and b"dot.cpp.o" in line for line in shown.split(b"\r")
        ):
            assert len(shown) < 20000
            shown += os.read(reader, 1000)
        build.send_signal(signal.SIGINT)
    assert build.returncode == 130


def test_a_folder_with_nothing_to_build(sandbox):
    sandbox.root.mkdir()
    (sandbox.root / "pyproject.toml").write_text("[tool.black]\n")
    assert "nothing to build" in sandbox.build(status=2)["error"]
    assert "no folder or sdist" in sandbox.build("absent", status=2)["error"]
    (sandbox.root / "pyproject.toml").write_text("\n[build-system\n")
    assert "pyproject.toml:2" in sandbox.build(status=2)["error"]
    assert sandbox.files() == {"pyproject.toml"}


def test_wrong_values_are_named(extension):
    assert "fast" in extension.build("--arch", "fast", status=2)["error"]
    assert "MAX_JOBS" in extension.build(status=2, MAX_JOBS="many")["error"]
    assert "not installed" in extension.command("verify", "absent", status=2)["error"]


def test_a_python_without_torch(extension):
    (extension.site / "borrowed.pth").unlink()
    assert extension.refusal()["family"] == "python-env"
    assert not (extension.root / "build").exists()


def test_an_archive_never_writes_outside_its_folder(sandbox):
    sandbox.root.mkdir()
    with tarfile.open(sandbox.root / "bad.tar.gz", "w:gz") as archive:
        archive.addfile(tarfile.TarInfo("../../../../escaped"), io.BytesIO())
    assert "cannot unpack" in sandbox.build("bad.tar.gz", status=2)["error"]
    assert not list(sandbox.folder.parent.rglob("escaped"))


def test_a_process_that_left_the_build_does_not_hold_it_up(pytorch):
    pytorch.edit("CMakeLists.txt", "RANGE 1 24", "RANGE 1 1")
    pytorch.edit("setup.py", "jobs =", 'subprocess.Popen(["cat", "../gate"], start_new_session=True)\njobs =')
    os.mkfifo(pytorch.folder / "gate")
    with pytorch.users_work():
        assert pytorch.build("--wheel")["build"]["verified"]
    (pytorch.folder / "gate").write_text("")


@pytest.mark.parametrize("step, option", [("echo FAILED: optional part", "-v"), ("false", "-k0")])
def test_compiles_go_on_while_ninja_does(pytorch, step, option):
    pytorch.edit("CMakeLists.txt", "RANGE 1 24", "RANGE 1 6")
    pytorch.edit("CMakeLists.txt", "if(SKBUILD)", f"add_custom_target(z ALL sleep 0.2 COMMAND {step})\nif(SKBUILD)")
    pytorch.edit("setup.py", '"-j", jobs', f'"-j", jobs, "{option}"')
    compiler = pytorch.program("slow++", 'case "$*" in *part?.cpp*) sleep 0.1 ;; esac; exec c++ "$@"')
    with pytorch.users_work():
        pytorch.build("--wheel", "--jobs", "1", status=int(step == "false"), CXX=str(compiler), USE_CCACHE="0")
    assert (pytorch.root / "build/libtorch_cpu.so").exists()


def test_ninja_is_widened_only_while_the_gate_sees_every_compile(pytorch):
    pytorch.edit("CMakeLists.txt", "RANGE 1 24", "RANGE 1 1")
    calls = pytorch.folder.parent / "calls"
    pytorch.program("ninja", f'echo "$*" >>{calls}; exec {shutil.which("ninja")} "$@"')
    pytorch.edit("setup.py", "jobs =", 'subprocess.check_call(["cmake", "."], cwd="build")\njobs =')
    pytorch.build("--wheel", "--jobs", "3")
    assert "-j 18 install" in calls.read_text().splitlines()
    own_launcher = "set_target_properties(torch_cpu PROPERTIES CXX_COMPILER_LAUNCHER env)"
    pytorch.edit("CMakeLists.txt", "if(SKBUILD)", f"{own_launcher}\nif(SKBUILD)")
    pytorch.build("--wheel", "--jobs", "3")
    assert "-j 3 install" in calls.read_text().splitlines()


def leave_room(resize, folder, kilobytes):
    resize(f"size={max(shutil.disk_usage(folder).used + kilobytes * 1024, 4096)}")


def is_about_space(result):
    return "No space left" in result.get("error", "") or result["findings"][0]["family"] == "resources"


def test_a_read_only_tree(pytorch):
    with pytorch.own_disk(pytorch.root) as remount, pytorch.users_work():
        remount("ro")
        assert pytorch.refusal()["id"] == "tree-read-only"


def test_a_full_tree_at_each_stage(pytorch):
    with pytorch.own_disk(pytorch.root) as resize, pytorch.users_work():
        for kilobytes in (0, 32, 64, 128, 128):
            leave_room(resize, pytorch.root, kilobytes)
            assert is_about_space(pytorch.build(status=1))
        resize("size=100m")
        assert pytorch.build()["build"]["verified"]
        leave_room(resize, pytorch.root, 0)
        assert pytorch.command("clean")["clean"]["removed"]


def test_a_full_cache_only_slows_a_build(pytorch):
    pytorch.edit("CMakeLists.txt", "RANGE 1 24", "RANGE 1 4")
    cache = pytorch.folder / "cache"
    with pytorch.own_disk(cache) as resize, pytorch.users_work():
        leave_room(resize, cache, 16)
        assert pytorch.build("--wheel", CCACHE_DIR=str(cache / "ccache"))["build"]["verified"]


def test_a_full_temporary_folder(pytorch):
    pytorch.edit("CMakeLists.txt", "RANGE 1 24", "RANGE 1 1")
    # The first compile of dot.cpp finds it full.
    script = 'case "$*" in *dot.cpp*) [ "$FILL" ] && cat /dev/zero >"$TMPDIR/filler" 2>&-;; esac; exec c++ "$@"'
    pytorch.environment.update(CXX=str(pytorch.program("filling++", script)), USE_CCACHE="0")
    pytorch.environment["MAX_JOBS"] = "1"  # Another compile that ends would make room.
    with tempfile.TemporaryDirectory(dir="/tmp") as parent, pytorch.users_work():
        folder = Path(parent, "tmp")
        pytorch.environment["TMPDIR"] = str(folder)
        with pytorch.own_disk(folder) as resize:
            resize("size=4k")
            assert is_about_space(pytorch.build(status=1))
            resize("size=16m")
            assert is_about_space(pytorch.build(status=1, FILL="1"))
            assert pytorch.build("--wheel")["build"]["changes"] == []
            assert not list(folder.iterdir())


def test_a_full_python_gets_no_half_of_a_package(pytorch):
    pytorch.edit("CMakeLists.txt", "RANGE 1 24", "RANGE 1 1")
    with pytorch.own_disk(pytorch.site) as resize, pytorch.users_work():
        before = contents(pytorch.site)
        # pip would run out between METADATA and RECORD, and could then neither remove nor replace the package.
        leave_room(resize, pytorch.site, 32)
        assert pytorch.refusal()["id"] == "disk-full"
        assert contents(pytorch.site) == before
        resize("size=100m")
        assert pytorch.build()["build"]["verified"]
