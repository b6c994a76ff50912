"""The launcher's speed-ups, on a stand-in PyTorch whose files share a header that may be precompiled."""

import contextlib
import json
import shutil
import socket
import subprocess
import time

import pytest

PARTS = 8


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"there is no {program}")


@pytest.fixture
def tree(pytorch):
    (pytorch.root / "aten/ATen").mkdir()
    (pytorch.root / "aten/ATen/ATen.h").write_text('#pragma once\n#include "value.h"\n')
    (pytorch.root / "aten/ATen/value.h").write_text("#pragma once\n#define VALUE 100\n")
    pytorch.edit("CMakeLists.txt", "RANGE 1 24", f"RANGE 1 {PARTS}")
    pytorch.edit("CMakeLists.txt", r"#include \"common.h\"\nint", r"#include <ATen/ATen.h>\nextern \"C\" int")
    pytorch.edit("CMakeLists.txt", "return ${number};", "return VALUE + ${number};")
    pytorch.environment["MAX_JOBS"] = "1"
    return pytorch


def parts(tree):
    library = tree.root / "build/libtorch_cpu.so"
    return tree.evaluate("ctypes", f"{{ctypes.CDLL('{library}')[f'part{{n}}']() - n for n in range(1, {PARTS + 1})}}")


def timed(tree, *arguments, **variables):
    return tree.build(*arguments, **variables)["build"]["time"]


def wrap_compiler(tree, script, compiler="g++"):
    tree.environment["CXX"] = str(tree.program("wrapped-" + compiler, f'{script}\nexec {compiler} "$@"'))


@contextlib.contextmanager
def server(command):
    """Starts `command(port)` on a free port of this machine."""
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    process = subprocess.Popen(command(port), stdout=subprocess.DEVNULL, start_new_session=True)
    try:
        while process.poll() is None:
            with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                break
            time.sleep(0.05)
        yield port, process
    finally:
        subprocess.run(["pkill", "-KILL", "-s", str(process.pid)], check=False)
        process.wait()


@needs("ccache")
@pytest.mark.parametrize("compiler", ["g++", pytest.param("clang++-19", marks=needs("clang++-19"))])
def test_a_changed_header_is_seen_through_the_precompiled_one_and_the_cache(tree, compiler):
    tree.environment["CXX"] = compiler
    tree.borrow(lambda name: not name.startswith("torch"))
    assert timed(tree, "--develop")["precompiled"] == PARTS
    tree.edit("aten/ATen/value.h", "100", "200")
    again = timed(tree, "--develop")
    assert again["precompiled"] > 0 and again["cache"]["hits"] == 0
    assert parts(tree) == "{200}"
    assert tree.build("--develop")["build"]["compiles"] == 0


@needs("ccache")
@pytest.mark.parametrize("own_header", ["", "target_precompile_headers(torch_cpu PRIVATE aten/common.h)\n"])
def test_a_second_checkout_hits_but_not_after_a_change(tree, own_header):
    tree.edit("CMakeLists.txt", "if(SKBUILD)", own_header + "if(SKBUILD)")
    # As upstream's kernels for each instruction set.
    forward = r'file(CONFIGURE OUTPUT dot.AVX.cpp CONTENT "#include \"${PROJECT_SOURCE_DIR}/aten/dot.cpp\"\n")'
    tree.edit("CMakeLists.txt", "SHARED aten/dot.cpp", "SHARED dot.AVX.cpp")
    tree.edit("CMakeLists.txt", "add_library(", forward + "\nadd_library(")
    second = shutil.copytree(tree.root, tree.folder / "second")
    tree.build()
    tree.root = second
    warm = timed(tree, "--yes")
    assert (warm["cache"]["hits"], warm["precompiled_headers"]) == (PARTS + 1, 0)
    tree.edit("aten/ATen/value.h", "100", "300")
    tree.build()
    assert parts(tree) == "{300}"


@needs("ccache")
@needs("clang++-19")
def test_another_flag_or_another_compiler_behind_one_name_never_hits(tree):
    link = tree.folder.parent / "real"
    link.symlink_to(shutil.which("g++"))
    tree.environment["CXX"] = str(tree.program("my-c++", f'exec $(readlink "{link}") "$@"'))
    tree.build()
    assert timed(tree, CXXFLAGS="-fno-inline")["cache"]["hits"] == 0
    link.unlink()
    link.symlink_to(shutil.which("clang++-19"))
    tree.command("clean")
    assert timed(tree)["cache"]["hits"] == 0


@pytest.mark.parametrize("cache", ["0", pytest.param("1", marks=needs("ccache"))])
def test_a_file_that_fails_under_a_speed_up_is_compiled_as_stock_in_silence(tree, cache):
    wrap_compiler(tree, 'case "$*" in *headers.hpp*part3*) echo "error: misleading" >&2; exit 1;; esac')
    result = tree.build(USE_CCACHE=cache)["build"]
    assert result["time"]["precompiled"] == PARTS - 1
    assert "misleading" not in (tree.root / "build/.torchmake/build.log").read_text()
    assert parts(tree) == "{100}"


def test_plain_turns_everything_off_and_the_trace_lists_each_step(tree):
    result = timed(tree, "--plain")
    assert result["precompiled"] == 0 and "cache" not in result
    events = json.loads((tree.root / "build/.torchmake/trace.json").read_text())["traceEvents"]
    assert sorted(event["cat"] for event in events) == ["compile"] * (PARTS + 1) + ["link"]
    assert {event["tid"] for event in events} == {1}


def test_a_compiler_that_the_kernel_kills_beside_others_runs_again_alone(tree):
    marker = tree.folder.parent / "killed"
    die = f'[ -e "{marker}" ] || {{ touch "{marker}"; sleep 1.5; kill -KILL $$; }}'
    wrap_compiler(tree, f'case "$*" in *part1.cpp*) {die};; *part*) sleep 0.4;; esac')
    assert timed(tree, "--plain", "--no-fix", MAX_JOBS="2")["requeued"] == 1


def test_after_a_failure_the_waiting_files_are_neither_compiled_nor_blamed(tree):
    # It fails slowly, so that the others have reached the gate by then.
    wrap_compiler(tree, 'case "$*" in *part*) sleep 2; echo "part.cpp:1:1: error: no good" >&2; exit 1;; esac')
    result = tree.build("--plain", "--no-fix", status=1)
    assert (tree.root / "build/.torchmake/build.log").read_text().count("FAILED:") == 1
    assert [finding["count"] for finding in result["findings"] if finding["severity"] == "error"] == [1]


def test_lean_lists_what_it_leaves_out_and_keeps_what_was_asked_for(tree):
    result = tree.build("--lean", "--dry-run")["build"]
    assert "export BUILD_TEST=0" in result["commands"]
    assert any("the C++ tests" in choice["value"] for choice in result["choices"])
    assert "export BUILD_TEST=1" in tree.build("--lean", "--dry-run", BUILD_TEST="1")["build"]["commands"]


@needs("mold")
@pytest.mark.parametrize("works", [True, False])
def test_a_large_link_uses_mold_if_it_works(tree, works):
    tree.edit("CMakeLists.txt", f"RANGE 1 {PARTS}", "RANGE 1 40")
    if not works:
        tree.program("ld.mold", "exit 1")
    tree.build(USE_CCACHE="0")
    assert (b"mold " in (tree.root / "build/libtorch_cpu.so").read_bytes()) == works


@needs("distccd")
def test_two_hosts_compile_and_one_that_dies_loses_nothing(tree, tmp_path):
    def distccd(port):
        options = "--daemon --no-detach --listen 127.0.0.1 --allow 127.0.0.1 --enable-tcp-insecure --jobs 1"
        return ["sh", "-c", f"exec distccd {options} --port {port} --log-stderr 2>'{tmp_path}/{port}.log'"]

    def compiled(port):
        return (tmp_path / f"{port}.log").read_text().count("COMPILE_OK")

    tree.edit("CMakeLists.txt", f"RANGE 1 {PARTS}", "RANGE 1 60")
    with server(distccd) as (first, doomed), server(distccd) as (second, _):
        hosts = f"127.0.0.1:{first}/1,127.0.0.1:{second}/1"
        command = [tree.torchmake.path, "build", "--python", tree.venv, "--hosts", hosts, "--json"]
        environment = {**tree.environment, "DISTCC_DIR": str(tmp_path)}
        build = subprocess.Popen(command, cwd=tree.root, env=environment, stdout=subprocess.PIPE)
        while build.poll() is None and not (compiled(first) and compiled(second)):
            time.sleep(0.01)
        subprocess.run(["pkill", "-KILL", "-s", str(doomed.pid)], check=True)
        before = compiled(second)
        result = json.loads(build.communicate()[0])["build"]
    assert result["verified"] and result["time"]["remote"] >= 2
    assert compiled(first) > 0 and compiled(second) > before


@needs("ccache")
@needs("redis-server")
def test_an_empty_cache_gets_its_hits_from_a_remote_store(tree, tmp_path):
    with server(lambda port: ["redis-server", "--bind", "127.0.0.1", "--port", str(port), "--save", ""]) as (port, _):
        url = f"redis://127.0.0.1:{port}"
        tree.build("--cache-url", url, CCACHE_DIR=str(tmp_path / "one"))
        tree.command("clean")
        assert timed(tree, "--cache-url", url, CCACHE_DIR=str(tmp_path / "two"))["cache"]["hits"] == PARTS + 1
    assert "redis://" in tree.build("--cache-url", "a-folder", status=2)["error"]


@needs("ccache")
def test_a_cache_that_is_too_small_is_reported(tree):
    assert timed(tree, CCACHE_MAXSIZE="1k")["cache"]["too_small"]
