"""env, on this machine's real tools, on environments made here, and on snapshots and pastes."""

import gzip
import json
import os
import platform
import shutil
import subprocess
import sys
import venv

import pytest

# Answers as NVIDIA's driver library does, for one GPU.
LIBCUDA = """
#include <string.h>
int cuInit(int flags) { return STATUS; }
int cuDriverGetVersion(int *version) { *version = 12040; return 0; }
int cuDeviceGetCount(int *count) { *count = 1; return STATUS; }
int cuDeviceGet(int *device, int index) { *device = index; return 0; }
int cuDeviceGetName(char *name, int size, int device) { strcpy(name, "NVIDIA A10"); return 0; }
int cuDeviceGetAttribute(int *value, int attribute, int device) { *value = attribute == 75 ? 8 : 6; return 0; }
"""


def facts_of(torchmake, *arguments, variables=None, **options):
    environment = {name: os.environ[name] for name in ("PATH", "HOME") if name in os.environ} | (variables or {})
    found = torchmake.json("env", *arguments, env=environment, **options)["facts"]
    return {key: fact["value"] for key, fact in found.items()}


def said_by(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()


def write_torch(folder, version):
    (folder / "torch").mkdir(parents=True)
    (folder / "torch/__init__.py").write_text("raise SystemExit('torch was imported')\n")
    (folder / "torch/version.py").write_text(f"__version__ = '{version}'\ncuda: str = '12.1'\nhip = None\n")


@pytest.fixture
def environment(tmp_path):
    folder = tmp_path / "my env"
    venv.create(folder, symlinks=True)
    return folder


def site_of(environment):
    return next(environment.glob("lib/python*/site-packages"))


def test_the_real_tools_are_described(torchmake):
    facts = facts_of(torchmake, "--python", sys.executable, variables={"CXX": "ccache g++ -fuse-ld=bfd"})
    assert (facts["cxx.id"], facts["cxx.version"]) == ("gcc", said_by("g++", "-dumpfullversion"))
    assert facts["linker.id"] == "bfd"
    assert facts["linker.version"] in said_by(facts["linker.path"], "--version")
    assert facts["cmake.version"] in said_by(facts["cmake.path"], "--version")
    assert facts["python.version"] == platform.python_version()
    assert facts["glibc.version"] == platform.libc_ver()[1]
    assert 1 <= int(facts["cpu.cores"]) <= len(os.sched_getaffinity(0))


@pytest.mark.parametrize(("linker", "program"), [("gold", "ld.gold"), ("lld", "ld.lld"), ("mold", "mold")])
def test_the_linker_is_the_one_that_the_compiler_calls(torchmake, linker, program):
    if not shutil.which(program):
        pytest.skip(f"there is no {program}")
    assert facts_of(torchmake, variables={"LDFLAGS": f"-fuse-ld={linker}"})["linker.id"] == linker


def test_the_real_toolkit_gives_its_own_limits(torchmake):
    if not shutil.which("nvcc"):
        pytest.skip("there is no nvcc")
    facts = facts_of(torchmake)
    assert f"V{facts['cuda.version']}" in said_by("nvcc", "--version")
    assert "sm_" + facts["cuda.arch_min"].replace(".", "") in said_by("nvcc", "--list-gpu-code")
    assert facts["cuda.version"].startswith(facts["cuda.headers.version"])
    assert int(facts["cuda.gcc_max"]) >= 9


def test_an_environment_is_used_whether_named_or_active(torchmake, environment):
    tool = environment / "bin/ninja"
    tool.write_text("#!/bin/sh\necho 1.99.0.git.kitware\n")
    tool.chmod(0o755)
    for facts in (
        facts_of(torchmake, "--python", environment),
        facts_of(torchmake, "--python", "my env/bin/python", cwd=environment.parent),
        facts_of(torchmake, variables={"VIRTUAL_ENV": str(environment)}),
    ):
        assert facts["python.path"] == str(environment / "bin/python")
        assert (facts["python.environment"], facts["python.site"]) == ("venv", str(site_of(environment)))
        assert facts["ninja.version"] == "1.99.0"
        assert "python.pip" not in facts
        assert "torch.version" not in facts


def test_torch_is_read_without_importing_it(torchmake, environment):
    write_torch(site_of(environment), "2.3.1+cu121")
    facts = facts_of(torchmake, "--python", environment)
    assert (facts["torch.version"], facts["torch.cuda"], facts["torch.hip"]) == ("2.3.1+cu121", "12.1", "none")


def test_torch_in_the_current_folder_counts_only_once_installed(torchmake, environment, tmp_path):
    checkout = tmp_path / "pytorch"
    write_torch(checkout, "2.7.0a0")
    (checkout / "sitecustomize.py").write_text("open('ran', 'w')\n")
    assert "torch.version" not in facts_of(
        torchmake, "--python", environment, cwd=checkout, variables={"PYTHONPATH": ":."}
    )
    assert not (checkout / "ran").exists()
    (checkout / "sitecustomize.py").unlink()
    (site_of(environment) / "easy-install.pth").write_text(f"{checkout}\n")
    assert facts_of(torchmake, "--python", environment, cwd=checkout)["torch.path"] == str(checkout / "torch")


@pytest.mark.parametrize("python", ["no-such-python", "/etc", "true"])
def test_what_is_no_python_is_refused(torchmake, python):
    assert f"--python {python}" in torchmake.json("env", "--python", python, status=2)["error"]


@pytest.mark.parametrize(
    ("status", "expected"),
    [
        (0, {"gpu.count": "1", "gpu.0.name": "NVIDIA A10", "gpu.0.capability": "8.6", "driver.cuda": "12.4"}),
        (803, {"driver.error": "803", "driver.cuda": "12.4"}),
    ],
)
def test_the_driver_library_is_asked(torchmake, tmp_path, status, expected):
    build = ["cc", "-shared", "-fPIC", f"-DSTATUS={status}", "-xc", "-", "-o", tmp_path / "libcuda.so.1"]
    subprocess.run(build, input=LIBCUDA, text=True, check=True)
    facts = facts_of(torchmake, "--python", sys.executable, variables={"LD_LIBRARY_PATH": str(tmp_path)})
    assert expected.items() <= facts.items()


def test_a_snapshot_reads_back_however_it_was_saved(torchmake, tmp_path):
    snapshot = torchmake("env", "--json").stdout
    forms = [
        snapshot.encode(),
        gzip.compress(snapshot.encode()),
        snapshot.replace("\n", "\r\n").encode("utf-16"),
        f"My machine:\n\n```json\n{snapshot}```\nThanks\n".encode(),
        json.dumps(json.loads(snapshot), sort_keys=True).encode(),
    ]
    for form in forms:
        (tmp_path / "machine").write_bytes(form)
        assert torchmake("env", "--from", tmp_path / "machine", "--json").stdout == snapshot


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ('{"format": 2, "facts": {}}', "upgrade torchmake"),
        ('{"format": 1, "facts": {"os.name": {"val', "damaged snapshot"),
        ('{"format": 1, "facts": {"cpu.cores": {"value": 4}}}', "damaged snapshot"),
        ('{"format": null, "facts": {}}', "damaged snapshot"),
        ('{"name": "package"}', "not a snapshot"),
        ("", "empty"),
    ],
)
def test_a_bad_snapshot_is_refused(torchmake, text, reason):
    assert reason in torchmake.json("env", "--from", "-", input=text, status=2)["error"]


def test_a_gpu_known_by_name_gets_its_capability(torchmake):
    assert facts_of(torchmake, "--from", "-", input="GPU 0: Tesla K80 (UUID: GPU-1)")["gpu.0.capability"] == "3.7"


def test_a_paste_takes_nothing_from_this_machine(torchmake):
    paste = "> Cuda compilation tools, release 11.8, V11.8.89\r\n"
    assert facts_of(torchmake, "--from", "-", input=paste) == {"cuda.version": "11.8.89"}


@pytest.mark.parametrize(
    ("thread", "expected"),
    [
        ("old-linker", {"python.version": "2.7", "python.environment": "conda", "project.kind": "pytorch"}),
        ("fermi-nccl", {"gpu.0.capability": "2.1", "cuda.version": "8.0", "os.version": "16.04"}),
        ("four-faults", {"gpu.0.name": "GeForce MX130", "cuda.version": "10.1.243", "torch.version": "1.5.0"}),
        ("traceback-only", {"gpu.0.capability": "3.0", "driver.version": "435.21", "cuda.version": "10.1.105"}),
        ("macos-scalar", {"os.name": "macos", "cxx.id": "apple-clang", "cmake.version": "3.18.2"}),
    ],
)
def test_forum_threads_give_their_machines(torchmake, shared, thread, expected):
    assert expected.items() <= facts_of(torchmake, "--from", shared / f"threads/{thread}.txt").items()


def test_a_snapshot_keeps_typography_and_prints_no_control(torchmake):
    facts = {"python.path": {"value": "/home/“me” – 二…/\u009b2J/python", "from": "test"}}
    first = torchmake("env", "--json", "--from", "-", input=json.dumps({"format": 1, "facts": facts})).stdout
    assert first.isascii()
    assert torchmake.json("env", "--from", "-", input=first)["facts"] == facts
