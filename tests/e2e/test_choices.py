"""What `build` chooses, and when it refuses to guess. Most of these are dry runs, beside a stand-in for torch."""

import json
import platform
import shutil
import subprocess
import sys
import tarfile

import pytest
from sandbox import needs_nvcc

RTX_3090 = "echo 'NVIDIA GeForce RTX 3090, 8.6, 580.65.06, GPU-1'"


def install_torch(sandbox, cuda=None, hip=None):
    (sandbox.site / "torch").mkdir(exist_ok=True)
    (sandbox.site / "torch/__init__.py").write_text("")
    (sandbox.site / "torch/version.py").write_text(f"__version__ = '2.14.1'\ncuda = {cuda!r}\nhip = {hip!r}\n")


def dry_run(sandbox, *arguments, **variables):
    """The choices by topic, and the variables that the build would export."""
    build = sandbox.build("--dry-run", *arguments, **variables)["build"]
    exports = [line.removeprefix("export ").split("=", 1) for line in build["commands"] if line.startswith("export ")]
    return {choice["topic"]: choice for choice in build["choices"]}, {name: text.strip("'") for name, text in exports}


def with_nvidia_smi(sandbox, script):
    """The driver's library would answer first, and with this machine's own GPUs."""
    if (
        subprocess.run([sys.executable, "-c", "import ctypes; ctypes.CDLL('libcuda.so.1')"], check=False).returncode
        == 0
    ):
        pytest.skip("there is a driver")
    del sandbox.environment["CUDA_VISIBLE_DEVICES"]
    sandbox.program("nvidia-smi", script)


@needs_nvcc
def test_a_slow_driver_is_waited_for(extension):
    with_nvidia_smi(extension, f"sleep 5.5; {RTX_3090}")
    assert dry_run(extension)[1]["TORCH_CUDA_ARCH_LIST"] == "8.6"


@needs_nvcc
def test_a_hidden_gpu_is_mentioned_and_a_wheel_gets_ptx(extension):
    with_nvidia_smi(extension, RTX_3090)
    assert "CUDA_VISIBLE_DEVICES hides" in dry_run(extension, CUDA_VISIBLE_DEVICES="")[0]["cuda"]["reason"]
    assert dry_run(extension, "--wheel")[1]["TORCH_CUDA_ARCH_LIST"] == "8.6+PTX"


def test_a_driver_that_fails_is_not_taken_for_no_gpu(extension):
    with_nvidia_smi(extension, "exit 9")
    source = "int cuInit(int f) { return 802; } int cuDriverGetVersion(int* v) { *v = 13000; return 0; }"
    library = extension.folder / "libcuda.so.1"
    subprocess.run(["cc", "-shared", "-xc", "-", "-o", library], input=source, text=True, check=True)
    extension.environment["LD_LIBRARY_PATH"] = str(library.parent)
    install_torch(extension, cuda="13.0")
    finding = extension.refusal("--yes")
    assert finding["id"] == "gpu-could-not-be-asked" and "802" in finding["summary"]
    assert dry_run(extension, USE_CUDA="0")[0]["cuda"]["value"] == "off, building for CPU"


def test_a_cuda_torch_is_not_replaced_by_a_cpu_build_unasked(pytorch):
    (pytorch.root / "torchmake.toml").unlink()
    install_torch(pytorch, cuda="12.4")
    finding = pytorch.refusal("--yes", "--lean", "--plain", "--time-limit", "2h")
    assert finding["id"] == "cpu-build-would-replace-gpu-build" and "CUDA 12.4" in finding["summary"]
    assert "USE_CUDA=0 torchmake build --lean --plain --time-limit 2h" in finding["fixes"][1]["commands"][-1]
    assert dry_run(pytorch, USE_CUDA="0")[1]["USE_CUDA"] == "0"
    install_torch(pytorch)
    assert dry_run(pytorch)[1]["USE_CUDA"] == "0"


def test_rocm_keeps_the_switches_that_the_user_gave(extension):
    install_torch(extension, hip="7.2.0")
    choices, exported = dry_run(extension, FORCE_CUDA="1")
    assert choices["cuda"]["value"] == "off, building for ROCm"
    assert exported["FORCE_CUDA"] == "1" and "USE_CUDA" not in exported


@needs_nvcc
def test_a_named_architecture_means_what_the_installed_torch_takes_it_to_mean(extension):
    ask = "import torch.utils.cpp_extension as c; print(*c._get_cuda_arch_flags())"

    def flags(archs):
        return {
            word
            for word in extension.run(extension.python, "-c", ask, TORCH_CUDA_ARCH_LIST=archs).split()
            if "=" in word
        }

    chosen = dry_run(extension, "--arch", "Ampere;Blackwell")[1]["TORCH_CUDA_ARCH_LIST"]
    assert "8.6+PTX" in chosen and flags(chosen) == flags("Ampere;Blackwell")
    assert extension.refusal("--dry-run", "--arch", "12.0f")["id"] == "extension-refuses-family-architecture"


def test_a_toolkit_in_condas_layout_and_its_nccl_are_named_to_pytorch(pytorch):
    home = pytorch.folder.parent / "conda"
    target = home / f"targets/{'sbsa' if platform.machine() == 'aarch64' else 'x86_64'}-linux"
    pin = pytorch.root / ".ci/docker/ci_commit_pins/nccl-cu126.txt"
    for file in (target / "include/cuda_runtime.h", home / "bin/nvcc", pin):
        file.parent.mkdir(parents=True)
        file.write_text("#!/bin/sh\necho 'Cuda compilation tools, release 12.6, V12.6.85'\n")
        file.chmod(0o755)
    exported = dry_run(pytorch, "--arch", "8.0", CUDA_HOME=str(home))[1]
    assert (exported["CUDA_INC_PATH"], exported["DESIRED_CUDA"]) == (str(target), "12.6")


@pytest.mark.parametrize("era", ["setup", "scikit"])
def test_lean_reaches_cmake_under_either_project_name(sandbox, era):
    features = sandbox.copy("pytorch", f"eras/{era}").command("env")["facts"].get("cpu.features", {}).get("value", "")
    if platform.machine() != "x86_64" or "avx512vl" in features:
        pytest.skip("--lean leaves out no kernels on this processor")
    sandbox.edit("CMakeLists.txt", "RANGE 1 24", "RANGE 1 1")
    sandbox.build("--lean")
    assert "CXX_HAS_AVX512_1:INTERNAL=\n" in (sandbox.root / "build/CMakeCache.txt").read_text()


def test_options_stay_with_their_environment_and_out_of_cached_sources(pytorch):
    pytorch.edit("CMakeLists.txt", "RANGE 1 24", "RANGE 1 1")
    with tarfile.open(pytorch.folder / "torch-2.6.0.tar.gz", "w:gz") as archive:
        archive.add(pytorch.root, "torch-2.6.0")
    for source in (pytorch.folder / "torch-2.6.0.tar.gz", pytorch.root):
        pytorch.build(source, "--wheel", CXXFLAGS="-DFIRST")
        assert dry_run(pytorch, source)[1].get("CXXFLAGS") == ("-DFIRST" if source == pytorch.root else None)
    assert "CXXFLAGS" not in dry_run(pytorch, CONDA_PREFIX="/another")[1]

    record = pytorch.root / "build/.torchmake/record.json"
    earlier = json.loads(record.read_text())
    del earlier["options"]["context"]
    record.write_text(json.dumps(earlier))
    assert dry_run(pytorch)[1]["CXXFLAGS"] == "-DFIRST"
    pytorch.venv = shutil.copytree(pytorch.venv, pytorch.folder / "second", symlinks=True)
    choices, exported = dry_run(pytorch)
    assert "CXXFLAGS" not in exported and choices["not reusing"]["value"] == "CXXFLAGS"
