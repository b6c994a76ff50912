"""Building for other machines, inside a scheduler's job, and under torchmake.toml."""

import json
import os
import shutil
import time
from pathlib import Path

import pytest
from sandbox import needs_nvcc

H100 = {"gpu.0.name": "NVIDIA H100 80GB HBM3", "gpu.0.capability": "9.0", "driver.version": "580.65.06"}


def snapshot(sandbox, name, facts):
    path = sandbox.folder / name
    path.write_text(json.dumps({"format": 1, "facts": {key: {"value": value} for key, value in facts.items()}}))
    return path


def choices(result):
    return {choice["topic"]: choice for choice in result["build"]["choices"]}


@needs_nvcc
def test_the_result_is_made_for_the_node_and_proved_against_it(extension):
    here = {key: fact["value"] for key, fact in extension.command("env")["facts"].items()}
    node = snapshot(extension, "node.json", {**here, **H100, "cpu.features": "pni ssse3 sse4_1 sse4_2"})
    extension.edit(
        "setup.py", '"kernel.cu"]', '"kernel.cu"], extra_compile_args={"cxx": ["-march=native"], "nvcc": []}'
    )
    if here["cpu.arch"] == "x86_64":
        guard = "#if defined(__AVX__) || !defined(__SSE4_2__)\n#error another processor\n#endif\n"
        extension.edit("module.cpp", "#include <answer.h>\n", "#include <answer.h>\n" + guard)
    result = extension.build("--for", node, "--wheel")["build"]
    passed = {trial["name"] for trial in result["trials"] if trial["state"] == "passed"}
    assert {"GPU 9.0 on node.json", "the driver on node.json", "glibc on node.json"} <= passed
    wheel = Path(result["artifacts"][0])
    assert f"-0torch{here['torch.version'].replace('+', '_')}_cxx11abi1_sm90-" in wheel.name
    assert extension.torchmake.json("inspect", wheel)["files"][0]["cubin"] == ["9.0"]
    extension.run(extension.python, "-m", "pip", "install", "--no-index", "--find-links", wheel.parent, "tiny==1.0")


@needs_nvcc
def test_a_node_that_could_not_run_it_is_reported_before_compiling(extension):
    old = {"driver.version": "535.54.03", "glibc.version": "2.17", "libstdcxx.glibcxx": "3.4.19", "cpu.arch": "ppc64le"}
    result = extension.build("--for", snapshot(extension, "old.json", {**H100, **old}), "--arch", "8.0", status=1)
    errors = {finding["id"] for finding in result["findings"] if finding["severity"] == "error"}
    assert errors == {
        "driver-too-old-for-torch",
        "node-glibc-too-old",
        "node-libstdcxx-too-old",
        "node-of-another-platform",
        "node-gpu-not-served",
    }
    assert not (extension.root / "build").exists()
    assert (
        extension.refusal("--for", snapshot(extension, "login.json", {"os.name": "linux"}))["id"] == "node-without-gpu"
    )


@needs_nvcc
def test_several_nodes_and_names_give_all_their_architectures(extension):
    node = snapshot(extension, "node.json", H100)
    result = extension.build("--dry-run", "--for", node, "--for", "A100", TORCH_CUDA_ARCH_LIST="7.5")
    assert {"export TORCH_CUDA_ARCH_LIST='8.0;9.0'", "export FORCE_CUDA=1"} <= set(result["build"]["commands"])
    assert "export FORCE_CUDA=0" in extension.build("--dry-run", "--for", node, USE_CUDA="0")["build"]["commands"]
    assert "gone.json" in extension.build("--for", "gone.json", status=2)["error"]


@pytest.mark.slow
def test_objects_are_compiled_again_when_native_means_another_processor(pytorch):
    assert pytorch.build(CXXFLAGS="-march=native")["build"]["compiles"] > 0
    moved = pytorch.build("--for", snapshot(pytorch, "cpu.json", {"os.name": "linux"}), USE_CUDA="0")["build"]
    assert moved["compiles"] > 0 and any("-march=native" in change for change in moved["changes"])


def test_a_time_limit_stops_the_build_and_the_same_command_resumes(pytorch):
    wait = pytorch.folder / "wait"
    wait.touch()
    pytorch.edit(
        "setup.py", "import os\n", f"import os\n\nwhile os.path.exists({str(wait)!r}):\n    os.system('sleep 1')\n"
    )
    pytorch.build("--time-limit", "3s", status=75)
    pytorch.build(status=75, SLURM_JOB_END_TIME=str(int(time.time()) + 4))
    assert pytorch.processes() == []
    wait.unlink()
    assert pytorch.build("--time-limit", "1:00:00")["build"]["verified"]


def test_slurms_allocation_limits_the_machine(sandbox):
    sandbox.root.mkdir()
    facts = sandbox.command("env", SLURM_CPUS_ON_NODE="1", SLURM_MEM_PER_CPU="100")["facts"]
    assert (facts["cpu.cores"]["value"], facts["memory.total"]["value"]) == ("1", "100")
    assert sandbox.command("env", SLURM_MEM_PER_NODE="0")["facts"]["memory.total"]["value"] != "0"


def test_a_modules_compiler_is_used_throughout(extension):
    for name in ("gcc", "g++"):
        module = extension.program(name, f'exec {shutil.which(name)} "$@"')
    assert f"export CXX={module}" in extension.build("--dry-run", LOADEDMODULES="gcc/12")["build"]["commands"]


def test_a_read_only_home_sends_the_cache_to_scratch(extension):
    sdist = shutil.make_archive(str(extension.folder / "tiny"), "gztar", extension.root)
    extension.build(sdist, "--dry-run", HOME="/proc/sys", XDG_CACHE_HOME="", SCRATCH=str(extension.folder))
    assert list(extension.folder.glob(f"torchmake-{os.geteuid()}/**/setup.py"))


def test_settings_rank_below_flags_and_variables(extension):
    (extension.root / "torchmake.toml").write_text("jobs = 5\n[env]\nITS_OWN_SWITCH = true\n")
    result = extension.build("--dry-run")
    assert "export ITS_OWN_SWITCH=1" in result["build"]["commands"]
    assert choices(result)["jobs"]["value"] == "5" and choices(result)["jobs"]["reason"].endswith("torchmake.toml:1")
    assert choices(extension.build("--dry-run", MAX_JOBS="4"))["jobs"]["value"] == "4"
    (extension.root / "torchmake.toml").write_text("\njbos = 5\n")
    assert "torchmake.toml:2: there is no setting 'jbos'" in extension.build(status=2)["error"]


def test_check_runs_no_compiler_that_a_checkouts_settings_name(extension):
    ran = extension.folder / "ran"
    (extension.root / "g++").write_text(f"#!/bin/sh\ntouch '{ran}'\n")
    (extension.root / "g++").chmod(0o755)
    (extension.root / "torchmake.toml").write_text('[env]\nCXX = "./g++"\nUSE_CUDA = 0\n')
    result = extension.command("check")
    assert not ran.exists() and result["facts"]["env.USE_CUDA"]["value"] == "0"
