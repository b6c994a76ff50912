"""Machines that lack a header, memory or disk space."""

import pytest

slow = pytest.mark.slow

# Seconds of work for the compiler, in one line.
HEAVY = "#include <regex>\nbool matches(const char* text) { return std::regex_match(text, std::regex(text)); }\n"


def test_a_development_package_is_not_installed(story):
    story.pytorch()
    story.late("#include <numa_missing.h>\n")
    story.tell("numa_missing.h: No such file", "header-not-found", "rehearsal", recipe="ninja-tty")


@slow
def test_the_same_under_make_in_chinese(story):
    story.pytorch()
    story.late("#include <numa_missing.h>\n")
    story.edit("setup.py", '"-GNinja", ', "")
    story.set(CMAKE_GENERATOR="Unix Makefiles", LANGUAGE="zh_CN")
    story.tell("numa_missing.h", "header-not-found", recipe="make-j-zh-CN")


@slow
def test_the_kernel_kills_the_compiler(story):
    """For its time here, with the words that it has for lack of memory."""
    story.pytorch()
    story.late(HEAVY, "target_compile_options(late PRIVATE -O2)")
    story.set(CXX=story.program("limited-g++", 'ulimit -t 1; exec g++ "$@"'))
    story.tell("Killed signal terminated program", "out-of-memory", "rehearsal", recipe="oom-killed-text")


@slow
def test_a_limit_on_memory(story):
    story.pytorch()
    story.late(HEAVY)
    story.set(CXX=story.program("limited-g++", 'ulimit -v 120000; exec g++ "$@"'))
    story.tell("memory exhausted|out of memory", "out-of-memory", "rehearsal", recipe="oom-ulimit")


@slow
def test_the_temporary_folder_is_full(story):
    story.pytorch()
    story.late(HEAVY)
    small = story.folder.parent / "tmp"
    small.mkdir()
    story.confine(f"mount -t tmpfs -o size=64k none {small}")
    story.set(TMPDIR=small)
    story.tell("No space left on device", ".*(disk|temporary).*", "rehearsal", recipe="disk-full")


@slow
def test_the_disk_fills_during_a_late_step(story):
    cmake = "add_custom_target(late ALL g++ -S ../late.cpp -o /dev/full)\nadd_dependencies(late torch_cpu)"
    story.pytorch(cmake, {"late.cpp": "int late() { return 1; }\n"})
    story.tell("No space left on device", "disk-full", recipe="disk-full-devfull")
