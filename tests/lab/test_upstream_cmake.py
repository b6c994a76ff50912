"""The newest stand-in for PyTorch, configured by the CUDA and ROCm modules that the installed torch ships."""

import shutil
import sysconfig
from pathlib import Path

import pytest
import tools
from sandbox import needs_nvcc
from story import KERNEL

UPSTREAM = Path(sysconfig.get_path("purelib")) / "torch/share/cmake/Caffe2"
CUDA = """
if(USE_CUDA)
  set(_USE_CUDA_EXPLICITLY_SET ON)
  list(APPEND CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR}/cmake)
  include(cmake/public/utils.cmake)
  include(cmake/public/cuda.cmake)
  list(JOIN CUDA_NVCC_FLAGS " " flags)
  string(APPEND CMAKE_CUDA_FLAGS " ${flags}")
  add_library(torch_cuda SHARED kernel.cu)
  target_link_libraries(torch_cuda torch::cudart)
  install(TARGETS torch_cuda DESTINATION torch/lib)
endif()
"""
HIP = """
option(USE_ROCM "" OFF)
if(USE_ROCM)
  include(cmake/public/utils.cmake)
  include(cmake/public/LoadHIP.cmake)
  if(NOT PYTORCH_FOUND_HIP)
    set(USE_ROCM OFF CACHE BOOL "" FORCE)
  endif()
endif()
"""


def copy_newest(story, cmake):
    story.copy("pytorch", "eras/scikit")
    shutil.copytree(UPSTREAM, story.root / "cmake")
    story.write({"kernel.cu": KERNEL, "version.txt": "2.14.0"})
    story.edit("CMakeLists.txt", "RANGE 1 24", "RANGE 1 1")
    story.edit("CMakeLists.txt", "foreach(feature USE_CUDA ", f"{cmake}foreach(feature ")


def hide_system_toolkit(story):
    folders = story.environment["PATH"].split(":")
    story.set(PATH=":".join(folder for folder in folders if not shutil.which("nvcc", path=folder)))
    story.environment.pop("CUDA_PATH", None)


def system(story):
    return Path(shutil.which("nvcc")).resolve().parents[1]


def conda_forge(story):
    hide_system_toolkit(story)
    return tools.toolkit("12.8")


def nvidias_wheels(story):
    hide_system_toolkit(story)
    parts = ["nvidia-cuda-nvcc", "nvidia-cuda-crt", "nvidia-nvvm", "nvidia-cuda-runtime", "nvidia-cuda-cccl"]
    story.run(story.python, "-m", "pip", "install", "--ignore-installed", *(f"{part}==13.0.*" for part in parts))
    return story.site / "nvidia/cu13"


@needs_nvcc
@pytest.mark.parametrize(
    "toolkit", [system, *(pytest.param(each, marks=pytest.mark.slow) for each in (conda_forge, nvidias_wheels))]
)
def test_upstreams_modules_find_the_toolkit_that_was_chosen(story, toolkit):
    copy_newest(story, CUDA)
    story.pretend_cuda_torch()
    story.set(USE_CUDA=1, CUDA_HOME=toolkit(story))
    wheel = story.build("--wheel", "--arch", "8.6")["build"]["artifacts"][0]
    assert story.torchmake.json("inspect", wheel)["files"][0]["cubin"] == ["8.6"]
    chosen = story.command("env")["facts"]["cuda.version"]["value"]
    assert f"CUDA detected: {chosen[:4]}" in (story.root / "build/.torchmake/build.log").read_text()


@pytest.mark.skipif(Path("/opt/rocm").exists(), reason="ROCm is installed")
@pytest.mark.parametrize(
    "variables, cause",
    [
        ({}, "feature-configured-off"),
        ({"ROCM_PATH": "/nowhere"}, "rocm-not-found"),
        ({"ROCM_PATH": "/etc", "PYTORCH_ROCM_ARCH": "gfx90a"}, "hip-compiler-not-found"),
    ],
)
def test_a_rocm_that_upstreams_module_cannot_use_is_named(story, variables, cause):
    copy_newest(story, HIP)
    story.set(USE_ROCM=1, **variables)
    result = story.build("--wheel", status=1)
    assert result["findings"][0]["id"] == cause
    assert (result["build"]["changes"], result["build"]["compiles"]) == ([], 0)
