"""Linkers and assemblers older than their input, and libraries that cannot be linked or loaded."""

import platform
import shutil
import subprocess

import pytest
import tools

slow = pytest.mark.slow
pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="the tools and relocations are x86-64's")

SOLVE = 'extern "C" int solve() { return 1; }\n'
ARCHIVE = " && ar rcs libmagma.a magma.o"
# One of Intel's APX registers makes a current assembler write relocation 0x2b.
NEW_RELOCATION = '.globl solve\nsolve: movq solve@GOTPCREL(%rip), %r16\nret\n.section .note.GNU-stack,"",@progbits\n'


def old_system(story):
    """GCC 7 with its own old glibc and binutils 2.31, and a PyTorch of their time."""
    story.pytorch(version="1.13.1")
    story.set(**tools.gcc("7"), COMPILER_PATH=tools.binutils("2.31.1", "ld", "as"))


@slow
@pytest.mark.parametrize("kind", ["zlib", "zstd"])
def test_compressed_debug_sections_under_an_old_linker(story, kind):
    old_system(story)
    command = f"env -u COMPILER_PATH g++ -c -fPIC -g -Wa,--compress-debug-sections={kind} magma.cpp{ARCHIVE}"
    story.prebuilt("#include <cstdio>\n" + SOLVE, command)
    says = "unable to initialize decompress status"
    story.tell(says, "linker-cannot-decompress", "rehearsal", repaired=True, recipe=f"ld-compressed-{kind}")


@slow
def test_libmagma_from_a_newer_assembler_under_an_old_linker(story):
    old_system(story)
    story.prebuilt(NEW_RELOCATION, f"{tools.binutils('2.46', 'as')}/as magma.s -o magma.o{ARCHIVE}", "magma.s")
    says = "unrecognized relocation"
    story.tell(says, "linker-unknown-relocation", "rehearsal", repaired=True, recipe="ld-unrecognized-reloc")


@slow
def test_libmagma_from_a_newer_assembler_under_the_systems_linker(story):
    if float(subprocess.getoutput("ld --version").splitlines()[0].split()[-1][:4]) >= 2.42:
        pytest.skip("this system's linker knows the relocation")
    story.pytorch()
    story.prebuilt(NEW_RELOCATION, f"{tools.binutils('2.46', 'as')}/as magma.s -o magma.o{ARCHIVE}", "magma.s")
    says = "unsupported relocation type 0x2b"
    story.tell(says, "linker-unknown-relocation", "rehearsal", repaired=True, recipe="ld-unsupported-reloc")


@slow
def test_an_old_assembler_first_on_path(story):
    story.pytorch()
    story.late("int late() { return 1; }\n", "target_compile_options(late PRIVATE -g)")
    story.first_on_path(tools.binutils("2.31.1", "as"))
    story.tell("gdwarf-5", "assembler-too-old", "rehearsal", repaired=True, recipe="as-too-old")


@slow
def test_the_linker_that_an_old_conda_python_brings(story):
    prefix = tools.conda("python=3.7", "setuptools", "wheel", "pip", "ld_impl_linux-64=2.35.1")
    shutil.rmtree(story.venv)
    story.run(prefix / "bin/python", "-m", "venv", "--system-site-packages", "--without-pip", story.venv)
    story.pytorch(files={"stub.cpp": "#include <cmath>\ndouble stub(double x) { return sin(x); }\n"}, version="1.13.1")
    story.edit("setup.py", "import setup", "import Extension, setup")
    story.edit("setup.py", "has_ext_modules=lambda: True", 'ext_modules=[Extension("torch._C", ["stub.cpp"])]')
    cause = "linker-older-than-glibc|conda-linker-shadows-system"
    story.tell(r"compiler_compat/ld.*\.relr\.dyn", cause, "check", repaired=True, recipe="conda-compat-ld")


def test_a_static_library_built_without_pic(story):
    story.pytorch()
    story.prebuilt('int calls;\nextern "C" int solve() { return ++calls; }\n', "g++ -c -fno-pic magma.cpp" + ARCHIVE)
    story.tell("recompile with -fPIC", "static-library-not-pic", "rehearsal", recipe="ld-not-pic")


@slow
def test_an_undefined_symbol_among_dwarf_noise(story):
    story.pytorch(
        "add_executable(late late.cpp)\nadd_dependencies(late torch_cpu)\ntarget_compile_options(late PRIVATE -g)",
        {"late.cpp": "int g();\nint main() { return g(); }\n"},
    )
    story.set(CXX=shutil.which("clang++") or pytest.skip("there is no Clang"))
    story.tell("undefined reference to .g", "unexplained-undefined-symbol", recipe="ld-dwarf5-noise")


@slow
def test_a_library_that_needs_a_newer_libstdcxx_than_the_compilers(story):
    story.pytorch()
    source = 'void (*may_throw)();\nextern "C" int solve() noexcept { try { may_throw(); } catch (int) {} return 1; }\n'
    story.prebuilt(source, f"{tools.gcc('16')['CXX']} -shared -fPIC magma.cpp -o libmagma.so && strip libmagma.so")
    story.edit("CMakeLists.txt", "add_library(late SHARED", "add_executable(late")
    story.edit("late.cpp", "int late()", "int main()")
    story.tell("@CXXABI_1.3.15", "libstdcxx-too-old-at-link", "rehearsal", recipe="glibcxx-link")


@slow
def test_condas_libstdcxx_is_older_than_the_compilers(story):
    story.pytorch()
    source = "#include <condition_variable>\nvoid rest(std::condition_variable& c, std::unique_lock<std::mutex>& l)"
    story.edit("aten/dot.cpp", '#include "common.h"', source + " { c.wait(l); }")
    # As a conda Python and conda's compiler flags do.
    story.set(LDFLAGS=f"-Wl,-rpath,{tools.conda('libstdcxx-ng=9.5')}/lib")
    story.tell("GLIBCXX_3.4.30. not found", "libstdcxx-.*", recipe="glibcxx-not-found")
