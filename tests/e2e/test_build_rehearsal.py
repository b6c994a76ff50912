"""What rehearsal must not do to a healthy build: stop it, repeat work, or slow a small one."""

from textwrap import dedent

import pytest


@pytest.fixture
def project(pytorch):
    pytorch.environment.update(USE_CUDA="0", USE_CCACHE="0", MAX_JOBS="1")
    return pytorch


def add_late_library(project, source, cmake):
    (project.root / "late.cpp").write_text(source)
    with (project.root / "CMakeLists.txt").open("a") as lists:
        lists.write(f"add_library(late SHARED late.cpp)\n{dedent(cmake)}\n")


def log_of_build(project, **variables):
    assert project.build("--no-fix", **variables)["build"]["verified"]
    return (project.root / "build/.torchmake/build.log").read_text()


def test_objects_are_kept_and_a_small_rebuild_is_not_rehearsed(project):
    add_late_library(project, '#if __has_include("absent.h")\n#include "absent.h"\n#endif\n', "")
    log = log_of_build(project)
    assert "rehearsal: Building CXX object CMakeFiles/late.dir/late.cpp.o" in log
    assert log.count("Building CXX object") == 26
    (project.root / "late.cpp").write_text("int late;\n")
    assert "torchmake: rehears" not in log_of_build(project)


def test_a_header_that_only_ninjas_usual_order_supplies(project):
    cmake = """
        add_custom_target(config ALL COMMAND touch config.h)
        target_include_directories(late PRIVATE ${PROJECT_BINARY_DIR})"""
    add_late_library(project, '#include "config.h"\n', cmake)
    log = log_of_build(project)
    assert "might make a file for CMakeFiles/late.dir/late.cpp.o" in log
    assert "FAILED" not in log


def test_libraries_that_are_yet_to_be_made_or_are_broken_only_where_unused(project):
    (project.root / "good.c").write_text("int good(void) { return 1; }\n")
    (project.root / "bad.c").write_text("int count;\nint bad(void) { return ++count; }\n")
    project.run("sh", "-c", "cc -fno-pic -c good.c bad.c && ar rcs libmixed.a good.o bad.o", cwd=project.root)
    cmake = """
        add_custom_target(outside COMMAND ar rcs liboutside.a)
        add_dependencies(late outside)
        target_link_libraries(late -L. -loutside "${PROJECT_SOURCE_DIR}/libmixed.a" torch_cpu -Wl,--no-undefined)"""
    source = 'extern "C" int good();\nint part1();\nint late() { return good() + part1(); }\n'
    add_late_library(project, source, cmake)
    log = log_of_build(project)
    assert "a file that uses a library which may not link" in log
    assert "rehearsal found nothing" in log


def test_rehearsal_can_be_turned_off(project):
    assert "torchmake: rehears" not in log_of_build(project, TORCHMAKE_NO_REHEARSAL="1")
