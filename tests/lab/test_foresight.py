"""Failures that `check` finds by a trial, or in the build folder."""

import sys

import pytest

USES_TORCH = """
    #include <string>
    namespace c10 { std::string demangle(const char*); }
    std::string name() { return c10::demangle("i"); }
"""


@pytest.mark.slow
def test_cflags_left_over_from_the_old_abi(story):
    story.extension(USES_TORCH)
    story.set(CFLAGS="-D_GLIBCXX_USE_CXX11_ABI=0")
    story.tell("undefined symbol: _ZN3c108demangle", "compiler-gives-other-abi", "check")


def test_ldflags_name_a_linker_that_is_not_installed(story):
    story.pytorch()
    story.set(LDFLAGS="-fuse-ld=zld")
    story.tell("is not able to compile a simple test program", "toolchain-cannot-link", "check")


def test_a_magma_that_was_built_without_pic(story):
    story.pytorch(files={"magma.c": "int queues;\nint magma_init(void) { return ++queues; }\n"})
    story.cuda("8.0")
    story.shell("mkdir -p magma/lib && cc -fno-pic -c magma.c && ar rcs magma/lib/libmagma.a magma.o")
    story.set(MAGMA_HOME=story.root / "magma")
    story.late(
        'extern "C" int magma_init();\nint late() { return magma_init(); }\n',
        'target_link_libraries(late PRIVATE "$ENV{MAGMA_HOME}/lib/libmagma.a")',
    )
    story.tell("recompile with -fPIC", "static-library-not-pic", "check")


def test_a_build_folder_of_a_python_that_was_removed(story):
    story.pytorch()
    story.late(
        "", 'add_custom_command(OUTPUT ops.h COMMAND "${Python_EXECUTABLE}" -V)\ntarget_sources(late PRIVATE ops.h)'
    )
    story.shell(f"""
        '{sys.executable}' -m venv --without-pip ../old
        cmake -GNinja -B build -DCMAKE_INSTALL_PREFIX="$PWD/torch" -DPython_EXECUTABLE="$PWD/../old/bin/python"
        rm -r ../old""")
    story.tell("old/bin/python: not found", "build-folder-of-other-python", "check", repaired=True)
