"""Toolkits against architectures, host compilers, libraries and the source. The machine's own toolkit is CUDA 13."""

import os
import shutil
import subprocess

import pytest
import tools
from story import KERNEL

slow = pytest.mark.slow
pytestmark = pytest.mark.skipif("release 13" not in subprocess.getoutput("nvcc --version"), reason="needs CUDA 13")


def cuda_pytorch(story, archs="8.0", source=KERNEL, cmake="", version="2.9.0"):
    story.pytorch(version=version)
    story.cuda(archs)
    story.late(source, cmake, name="late.cu")


def use_cuda_12(story):
    home = tools.toolkit("12.4")
    story.first_on_path(home / "bin")
    story.set(CUDA_HOME=home)


def home():
    return os.path.dirname(os.path.dirname(os.path.realpath(shutil.which("nvcc"))))


@slow
def test_a_pascal_gpu_under_cuda_13(story):
    cuda_pytorch(story, "6.1")
    says = "Unsupported gpu architecture 'compute_61'"
    story.tell(says, "arch-dropped-by-toolkit", "check", repaired=True, recipe="nvcc-arch-too-old")


@slow
def test_the_default_architectures_of_2_6_under_cuda_13(story):
    cuda_pytorch(story, "", version="2.6.0")
    story.edit("CMakeLists.txt", "$ENV{TORCH_CUDA_ARCH_LIST}", "3.5 5.0 8.0")
    story.tell("Unsupported gpu architecture", "toolkit-too-new-for-torch", "check", recipe="pytorch-arch-default")


@slow
def test_an_intrinsic_that_one_listed_architecture_lacks(story):
    cuda_pytorch(story, "7.5;8.0", "__global__ void sum(int* x) { *x = __reduce_add_sync(~0u, *x); }\n")
    says = '"__reduce_add_sync" is undefined'
    story.tell(says, "intrinsic-needs-newer-arch", "rehearsal", recipe="nvcc-arch-intrinsic")


@slow
def test_a_nested_make_builds_nccl_for_fermi(story):
    cmake = """
    include(ExternalProject)
    ExternalProject_Add(nccl_external SOURCE_DIR ${PROJECT_SOURCE_DIR}/third_party/nccl BUILD_IN_SOURCE 1
      CONFIGURE_COMMAND "" BUILD_COMMAND make -j2 INSTALL_COMMAND "")
    """
    makefile = "device.o: device.cu\n\tnvcc -gencode=arch=compute_20,code=sm_20 -c device.cu\n"
    story.pytorch(cmake, {"third_party/nccl/Makefile": makefile, "third_party/nccl/device.cu": KERNEL})
    story.set(USE_CUDA=1, TORCH_CUDA_ARCH_LIST="2.0", LANGUAGE="zh_CN")
    story.tell("architecture 'compute_20'", "arch-dropped-by-toolkit|fermi-gpu", "check", recipe="nccl-nested-zh-CN")


@slow
def test_commas_in_the_architecture_list(story):
    cuda_pytorch(story, "8.0,9.0")
    story.tell("nvcc fatal", "arch-list-will-be-rejected", "check", repaired=True)


@slow
def test_the_host_compiler_was_uninstalled(story):
    cuda_pytorch(story)
    story.set(CUDAHOSTCXX="/opt/gcc-11/bin/g++")
    story.tell("CUDAHOSTCXX|No such file", "nvcc-host-is-missing", "check", repaired=True, recipe="nvcc-no-host-cc")


@slow
def test_gcc_16_under_nvcc(story):
    cuda_pytorch(story)
    story.set(CUDAHOSTCXX=tools.gcc("16")["CXX"])
    says = "unsupported GNU version"
    story.tell(says, "gcc-too-new-for-nvcc", "check", repaired=True, recipe="cmake-cuda-gcc-too-new")


@slow
def test_gcc_16_forced_on_nvcc(story):
    use_cuda_12(story)
    cuda_pytorch(story, source="#include <string>\n" + KERNEL)
    story.set(CUDAHOSTCXX=tools.gcc("16")["CXX"], NVCC_APPEND_FLAGS="-allow-unsupported-compiler")
    cause = "nvcc-cannot-parse-system-headers|nvcc-fails-trial"
    story.tell(r"include/c\+\+.*\s+error", cause, "check", repaired=True, recipe="nvcc-gcc-too-new-forced")


@slow
def test_nvcc_is_not_on_path(story):
    cuda_pytorch(story)
    folders = story.environment["PATH"].split(":")
    story.set(PATH=":".join(folder for folder in folders if not shutil.which("nvcc", path=folder)))
    story.environment.pop("CUDA_HOME", None)
    story.set(CMAKE_FIND_USE_CMAKE_SYSTEM_PATH="OFF")  # Some systems link it into /usr/local/bin.
    story.tell("No CMAKE_CUDA_COMPILER could be found", "cmake-cannot-find-cuda", repaired=True, recipe="cmake-no-nvcc")


@slow
def test_another_toolkits_headers_come_first(story):
    headers = next(tools.toolkit("12.4").glob("targets/*/include"))
    cuda_pytorch(story, cmake=f"target_include_directories(late PRIVATE {headers})")
    story.tell('"__cudaLaunch" passed 2', "unexplained-toolkit-error", "rehearsal", recipe="cuda-mixed-headers-rev")


@slow
def test_ptxas_of_an_older_toolkit(story):
    cmake = """
    add_custom_target(cubin ALL COMMAND nvcc -arch=sm_80 -ptx ../late.cu COMMAND ptxas -arch=sm_80 late.ptx)
    add_dependencies(cubin torch_cpu)
    """
    story.pytorch(cmake, {"late.cu": KERNEL})
    story.cuda("8.0")
    story.program("ptxas", f'exec {tools.toolkit("12.4")}/bin/ptxas "$@"')
    story.tell(r"Unsupported \.version", "ptxas-older-than-nvcc", recipe="cuda-mixed-ptxas")


@slow
@pytest.mark.parametrize(
    ("says", "cmake", "source", "recipe"),
    [
        (
            "Cannot find CUB",
            "find_path(CUB cub/cub.cuh ${CMAKE_CUDA_COMPILER_TOOLKIT_ROOT}/include ${CMAKE_CUDA_COMPILER_TOOLKIT_ROOT}"
            '/targets/x86_64-linux/include)\nif(NOT CUB)\n  message(FATAL_ERROR "Cannot find CUB.")\nendif()',
            KERNEL,
            "pytorch-no-cub",
        ),
        (
            "CUDA::nvToolsExt",
            "find_package(CUDAToolkit)\ntarget_link_libraries(late CUDA::nvToolsExt)",
            KERNEL,
            "pytorch-no-nvtx",
        ),
        (
            'has no member "TransformInputIterator"',
            "",
            "#include <cub/util_type.cuh>\n#if __has_include(<cub/iterator/transform_input_iterator.cuh>)\n"
            "#include <cub/iterator/transform_input_iterator.cuh>\n#endif\n"
            f"using cub::TransformInputIterator;\n{KERNEL}",
            "pytorch-cub-api",
        ),
    ],
    ids=["cub_moved", "nvtx_removed", "cub_api_removed"],
)
def test_2_6_under_cuda_13(story, says, cmake, source, recipe):
    cuda_pytorch(story, source=source, cmake=cmake, version="2.6.0")
    story.tell(says, "toolkit-too-new-for-torch", "check", repaired=True, recipe=recipe)


@slow
def test_thrust_no_longer_pulls_in_its_policies(story):
    cuda_pytorch(
        story, source="#include <thrust/version.h>\nnamespace thrust {}\nauto policy = thrust::device;\n" + KERNEL
    )
    story.tell('has no member "device"', "thrust-include-missing", "rehearsal", repaired=True)


@slow
def test_cudnn_is_not_beside_this_toolkit(story):
    headers = next(tools.toolkit("12.4").glob("targets/*/include"))
    story.pytorch()
    story.late("#include <cudnn.h>\n", f"target_include_directories(late PRIVATE {headers})")
    story.set(**tools.gcc("16"))  # It sees none of this system's headers.
    story.tell("cudnn.h: No such file", "cudnn-not-found", "rehearsal", recipe="cudnn-header-missing")


@slow
def test_the_runtime_is_not_on_the_linkers_path(story):
    story.pytorch()
    story.late("int late() { return 1; }\n", "target_link_libraries(late cudart)")
    story.set(**tools.gcc("16"))  # It sees none of this system's libraries.
    says = "cannot find -lcudart"
    story.tell(says, "cuda-library-not-linkable", "rehearsal", repaired=True, recipe="ld-missing-cudart")


@pytest.mark.skipif(shutil.which("nvidia-smi") is not None, reason="there is a driver")
def test_there_is_no_driver_to_link(story):
    story.pytorch()
    story.late("int late() { return 1; }\n", "target_link_libraries(late cuda)")
    story.tell("cannot find -lcuda", "libcuda-not-linkable", "rehearsal", repaired=True, recipe="ld-missing-libcuda")


def call_at_import(story, library, code):
    story.edit(
        "torch/__init__.py", "\ndistributed =", f'\ncuda_library = ctypes.CDLL("{library}")\n{code}\ndistributed ='
    )


@slow
@pytest.mark.skipif(shutil.which("nvidia-smi") is not None, reason="there is a driver")
@pytest.mark.parametrize("driver", ["insufficient", "stub-loaded"])
def test_no_real_driver(story, driver):
    cuda_pytorch(story)
    code = """cuda_library.cudaGetErrorString.restype = ctypes.c_char_p
status = cuda_library.cudaGetDeviceCount(ctypes.byref(ctypes.c_int()))
assert status == 0, cuda_library.cudaGetErrorString(status).decode()"""
    call_at_import(story, f"{home()}/lib64/libcudart.so", code)
    if driver == "stub-loaded":
        stubs = story.folder.parent / "stubs"
        stubs.mkdir()
        (stubs / "libcuda.so.1").symlink_to(f"{home()}/lib64/stubs/libcuda.so")
        story.set(LD_LIBRARY_PATH=stubs)
    story.tell("driver version is insufficient|stub library", ".*driver.*", recipe=f"driver-{driver}")


@slow
def test_an_older_nvjitlink_comes_first(story):
    story.pytorch()
    call_at_import(story, tools.conda("libcusparse", "cuda-version=12.9") / "lib/libcusparse.so.12", "")
    story.set(LD_PRELOAD=tools.conda("libnvjitlink=12.4") / "lib/libnvJitLink.so.12")
    story.tell("undefined symbol: __nvJitLink", "nvjitlink-too-old", recipe="nvjitlink-mismatch")
