"""Failures that no rule predicts, late in the graph."""

import shutil

import pytest

ANY = r"[\w-]+"
LATE = "int late() { return 1; }\n"


def test_a_header_that_was_never_committed(story):
    story.pytorch(files={"shape.h": '#pragma once\n#ifdef STRIDED\n#include "strides.h"\n#endif\n', "small.cpp": ""})
    # The smallest file of the target is healthy.
    story.late(f'#include "shape.h"\n{LATE}', "target_sources(late PRIVATE small.cpp)\nadd_definitions(-DSTRIDED)")
    story.tell("strides.h: No such file", "header-not-found", "rehearsal")


def test_a_flag_meant_for_another_compiler(story):
    story.pytorch()
    story.late(LATE, "target_compile_options(late PRIVATE -fcolor-diagnostics)")
    story.tell("unrecognized command-line option", "compiler-refuses-flag", "rehearsal")


def test_a_refused_flag_on_objects_that_wait_for_a_whole_library(story):
    story.pytorch()
    waits = "add_custom_target(stamp COMMAND true DEPENDS torch_cpu)\nadd_dependencies(late stamp)\n"
    story.late(LATE, f"{waits}target_compile_options(late PRIVATE -fcolor-diagnostics)")
    story.tell("unrecognized command-line option", "compiler-refuses-flag", "rehearsal")


def test_a_library_that_is_not_installed(story):
    story.pytorch()
    story.late(LATE, "target_link_libraries(late PRIVATE quantile)")
    story.tell("cannot find -lquantile", "library-not-found-by-linker", "rehearsal")


def test_an_option_meant_for_another_linker(story):
    story.pytorch()
    story.late(LATE, "target_link_options(late PRIVATE -Wl,--icf=safe)")
    story.tell("unrecognized option '--icf", "linker-option-unknown", "rehearsal")


def test_a_library_that_git_lfs_never_fetched(story):
    story.pytorch(files={"libvendor.so": "version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 9\n"})
    story.late(LATE, 'target_link_libraries(late PRIVATE "${PROJECT_SOURCE_DIR}/libvendor.so")')
    story.tell("file format not recognized", ANY, "rehearsal")


def test_a_generator_that_imports_a_missing_package(story):
    story.pytorch(files={"generate.py": "import templating\n"})
    generator = f"""
        add_custom_command(OUTPUT table.h COMMAND "{story.python}" "${{PROJECT_SOURCE_DIR}}/generate.py")
        add_custom_target(tables DEPENDS table.h)
        add_dependencies(late tables)"""
    story.late(LATE, generator)
    story.tell("No module named 'templating'", "module-missing", "rehearsal")


def test_an_edit_that_does_not_compile(story):
    story.pytorch(
        cmake="target_sources(torch_cpu PRIVATE sum.cpp)", files={"sum.cpp": '#include "sum.h"\n', "sum.h": ""}
    )
    story.shell("git init -q && git add . && git commit -qm first")
    story.write({"sum.h": "inline int sum() { return total; }\n"})
    story.tell("total. was not declared", ANY, "rehearsal")


def test_a_file_that_failed_last_time(story):
    story.pytorch(cmake="target_sources(torch_cpu PRIVATE sum.cpp)", files={"sum.cpp": "int sum() { return total; }\n"})
    story.refusal("--no-fix")
    (story.root / "aten/common.h").touch()
    story.stock = f"cmake --build build --target clean && {story.stock}"
    # `check` leaves the log alone, so the build that is counted is the one after the failure.
    story.tell("total. was not declared", ANY, "rehearsal")


@pytest.mark.skipif(not shutil.which("clang++"), reason="there is no Clang")
def test_clang_with_gccs_openmp(story):
    story.pytorch(
        cmake="""
        target_sources(torch_cpu PRIVATE loop.cpp)
        target_compile_options(torch_cpu PRIVATE -fopenmp=libomp)
        target_link_libraries(torch_cpu PRIVATE gomp)""",
        files={
            "loop.cpp": "void clear(int* x) {\n#pragma omp parallel for\nfor (int i = 0; i < 9; ++i) x[i] = 0;\n}\n"
        },
    )
    story.set(CC="clang", CXX="clang++")
    story.tell("undefined symbol: __kmpc", "openmp-runtime-mismatch", "rehearsal")


def test_a_late_kernel_with_a_flag_that_nvcc_refuses(story):
    story.pytorch()
    story.cuda("8.0")
    story.late(
        "__global__ void fill() {}\n", "target_compile_options(late PRIVATE -Xptxas=--max-registers=64)", name="late.cu"
    )
    story.tell("Unknown option '-*max-registers", ANY, "rehearsal")
