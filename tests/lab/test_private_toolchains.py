"""`build --yes` on machines that lack a tool. Each result must then load in a shell with nothing set."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import tools
from sandbox import needs_nvcc
from story import KERNEL
from test_run import PROGRAM

pytestmark = pytest.mark.slow

TOOLCHAIN = re.compile(r"(.*-)?(gcc|g\+\+|cc|c\+\+|clang.*|ld|ld\..*|as|nvcc|ccache)(-\d+)?")


@pytest.fixture
def machine(extension, tmp_path):
    """An extension with a kernel, and an empty cache whose path has no space."""
    extension.environment.update(XDG_CACHE_HOME=str(tmp_path / "cache"), MAX_JOBS="1")
    for name in ("CUDA_HOME", "CUDA_PATH", "LD_LIBRARY_PATH", "LIBRARY_PATH", "CPATH"):
        extension.environment.pop(name, None)
    yield extension
    shutil.rmtree(tmp_path / "cache", ignore_errors=True)


def hide_programs(machine, pattern):
    folder = machine.folder.parent / "rest"
    folder.mkdir()
    for place in machine.environment["PATH"].split(":"):
        for program in Path(place).glob("*"):
            if not pattern.fullmatch(program.name) and not (folder / program.name).is_symlink():
                (folder / program.name).symlink_to(program)
    machine.environment["PATH"] = str(folder)


def in_plain_shell(machine, expression="tiny._C.answer()"):
    """Once the toolchains are gone, too."""
    machine.command("toolchains", "--remove", "all")
    module = next(machine.site.glob("tiny/_C*.so"))
    assert "toolchains" not in subprocess.check_output(["readelf", "-d", module], text=True)
    command = [machine.python, "-c", f"import torch, tiny._C; print({expression})"]
    return subprocess.check_output(command, env={}, cwd="/", text=True).strip()


def fetched(machine):
    return [entry["name"].rsplit("-", 1)[0] for entry in machine.command("toolchains")["toolchains"]]


def answer_with(machine, includes, expression):
    machine.edit("module.cpp", "#include <answer.h>", includes)
    machine.edit("module.cpp", "PyLong_FromLong(ANSWER)", expression)


@needs_nvcc
def test_a_too_new_gcc_and_a_too_old_linker_are_both_replaced(machine):
    old, new = tools.binutils("2.31.1", "ld"), tools.gcc(16)
    hide_programs(machine, TOOLCHAIN)
    machine.program("ld", f'exec {old}/ld "$@"')
    for name, role in {"gcc": "CC", "cc": "CC", "g++": "CXX", "c++": "CXX"}.items():
        machine.program(name, f'exec {new[role]} -B{old} "$@"')
    assert machine.command("env")["facts"]["linker.version"]["value"] == "2.31.1"

    offer = machine.refusal("--arch", "8.0")["fixes"][0]
    assert "from conda-forge" in offer["text"] and not fetched(machine)
    assert machine.build("--arch", "8.0", "--yes")["build"]["verified"]
    assert "gcc" in fetched(machine)
    # One that is there is used without asking.
    machine.command("clean")
    assert machine.build("--arch", "8.0")["build"]["verified"]
    assert in_plain_shell(machine) == "42"


def test_a_too_old_linker_alone_is_replaced(machine):
    old = tools.binutils("2.31.1", "ld")
    hide_programs(machine, re.compile(r"(.*-)?ld(\..*)?"))
    machine.program("ld", f'exec {old}/ld --sysroot=/ "$@"')
    assert machine.build("--yes")["build"]["verified"]
    assert fetched(machine) == ["binutils"]
    assert in_plain_shell(machine) == "42"


def test_a_gcc_newer_than_the_runtime_links_its_own_in(machine):
    hide_programs(machine, TOOLCHAIN)
    machine.command("toolchains", "--fetch", "gcc-16")
    # A stream made here is written to by torch, and an exception thrown by torch is caught here.
    code = """#include <c10/core/Device.h>
        #include <format>
        static std::string text() {
          try { c10::Device("nowhere"); } catch (const c10::Error&) {
            return c10::str(c10::Device("cuda:3"), " ", 1.5, std::format(" {:.1f}", 2.5));
          }
          return "";
        }"""
    answer_with(machine, code, "PyUnicode_FromString(text().c_str())")
    assert machine.build()["build"]["verified"]
    assert in_plain_shell(machine) == "cuda:3 1.5 2.5"


@needs_nvcc
def test_pascal_gets_the_cuda_12_of_its_torch(machine):
    site = tools.HOME / "torch-2.6.0"
    if not (site / "torch").exists():
        packages = ["torch==2.6.0", "setuptools", "wheel", "pip"]
        subprocess.run([sys.executable, "-m", "pip", "install", "-q", "--target", site, *packages], check=True)
    (machine.site / "borrowed.pth").write_text(str(site))
    assert machine.command("env")["facts"]["cuda.version"]["value"].startswith("13.")
    assert machine.build("--arch", "6.1", "--yes")["build"]["verified"]
    assert [entry["name"] for entry in machine.command("toolchains")["toolchains"]] == ["cuda-12.4"]
    assert machine.command("inspect", next(machine.site.glob("tiny/_C*.so")))["files"][0]["cubin"] == ["6.1"]
    assert in_plain_shell(machine) == "42"


def test_with_no_toolkit_torchs_wheels_supply_the_libraries(machine, tmp_path):
    # The installed toolkits are covered, for this one process and its children.
    if subprocess.run(["unshare", "-rm", "true"], check=False).returncode:
        pytest.skip("there are no user namespaces")
    hide_programs(machine, re.compile("nvcc"))
    covered = "".join(f"mount -t tmpfs none {home}; " for home in Path("/usr/local").glob("cuda*"))
    script = machine.program("bare", f'exec unshare -rm sh -ec \'{covered}exec "$@"\' sh {machine.torchmake.path} "$@"')
    machine.torchmake = type(machine.torchmake)()
    machine.torchmake.path = script
    assert machine.command("env")["facts"]["toolkit.count"]["value"] == "0"

    calls = "at::cuda::getNumGPUs() + (cublasGetCudartVersion() > 0)"
    answer_with(machine, "#include <ATen/cuda/CUDAContext.h>", f"PyLong_FromLong({calls})")
    machine.edit("setup.py", '"kernel.cu"], ', '"kernel.cu"], libraries=["cublas"], ')
    assert machine.build("--arch", "8.0", "--yes")["build"]["verified"]
    assert fetched(machine) == ["cuda"]
    assert in_plain_shell(machine, "tiny._C.answer() - torch.cuda.device_count()") == "1"


def test_a_too_old_cmake_is_replaced(pytorch, tmp_path):
    pytorch.environment["XDG_CACHE_HOME"] = str(tmp_path / "cache")
    pytorch.borrow(lambda name: not name.startswith("cmake"))
    hide_programs(pytorch, re.compile("cmake3?"))
    pytorch.program("cmake", f'exec {tools.conda("cmake=3.16")}/bin/cmake "$@"')
    assert pytorch.build("--yes", USE_CUDA="0")["build"]["verified"]
    assert fetched(pytorch) == ["cmake"]


def test_run_supplies_a_compiler_only_after_a_yes(machine):
    hide_programs(machine, TOOLCHAIN)
    program = ["--", machine.python, "-c", PROGRAM, "42"]
    refused = machine.torchmake("run", *program, env=machine.environment)
    assert refused.returncode == 1 and "with --yes, torchmake would fetch GCC" in refused.stderr
    assert not fetched(machine)
    for options in (["--yes"], []):
        done = machine.torchmake("run", *options, *program, env=machine.environment)
        assert done.stdout == "42\n" and "libstdc++ linked in" not in done.stderr, done.stderr


def test_pytorch_gets_a_whole_toolkit_that_cmake_can_read(story, tmp_path):
    story.pytorch()
    story.cuda("6.1")
    story.set(XDG_CACHE_HOME=tmp_path / "cache")
    libraries = "find_package(CUDAToolkit REQUIRED)\ntarget_link_libraries(late CUDA::cusparse CUDA::nvrtc CUDA::cupti)"
    story.late(f"#include <cub/cub.cuh>\n#include <nvtx3/nvToolsExt.h>\n{KERNEL}", libraries, name="late.cu")
    assert story.build("--yes")["build"]["verified"]
    assert fetched(story) == ["cuda-full"]
    story.command("toolchains", "--remove", "all")
