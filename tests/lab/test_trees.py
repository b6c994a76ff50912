"""Checkouts that are incomplete, build folders that are stale, and CMakes of another time."""

import shutil

import pytest
import tools
from story import KERNEL

slow = pytest.mark.slow

WITH_ONNX = """
mv third_party/onnx ../onnx; (cd ../onnx; git init -q; git add -A; git commit -qm first)
git init -q; git submodule -q add "$PWD/../onnx" third_party/onnx; git add -A; git commit -qm first
"""


def test_a_clone_without_its_submodules(story):
    story.pytorch("add_subdirectory(third_party/onnx)")
    story.shell(WITH_ONNX + "git clone -q . ../clone")
    story.root = story.folder / "clone"
    says = "does not contain a CMakeLists.txt"
    story.tell(says, "checkout-lacks-submodules", "check", repaired=True, recipe="submodule-missing")


def test_a_pull_without_a_submodule_update(story):
    story.pytorch()
    story.late("#include <onnx/optimizer/optimize.h>\n", "target_include_directories(late PRIVATE third_party/onnx)")
    story.shell(f"""{WITH_ONNX}
        git clone -q --recursive . ../clone
        (cd ../onnx; mkdir -p onnx/optimizer; touch onnx/optimizer/optimize.h; git add -A; git commit -qm second)
        git submodule -q update --remote; git commit -qam second; git -C ../clone pull -q --no-recurse-submodules""")
    story.root = story.folder / "clone"
    story.tell("optimize.h: No such", "submodules-at-other-commits", "check", repaired=True, recipe="submodule-stale")


@slow
@pytest.mark.parametrize("part", ["tarball", "no-protobuf", "no-googletest"])
def test_an_archive_has_no_submodules(story, part):
    folder = "third_party/" + ("onnx" if part == "tarball" else part[len("no-") :])
    story.pytorch(f"add_subdirectory({folder})", {".gitmodules": f'[submodule "{folder}"]\n\tpath = {folder}\n'})
    shutil.rmtree(story.root / folder, ignore_errors=True)
    (story.root / folder).mkdir()
    story.set(USE_SYSTEM_LIBS=int(part != "tarball"))
    story.tell("does not contain a CMakeLists.txt", ".*-submodules", "check", recipe=f"pytorch-{part}")


@slow
def test_cmake_4_refuses_an_old_subproject(story):
    old = {"third_party/gloo/CMakeLists.txt": "cmake_minimum_required(VERSION 2.8.12)\n"}
    story.pytorch("add_subdirectory(third_party/gloo)", old, version="2.6.0")
    story.first_on_path(tools.conda("cmake=4") / "bin")
    story.tell("Compatibility with CMake < 3.5", "cmake-4-.*", "check", repaired=True, recipe="cmake4-min-version")


@slow
def test_cmake_is_older_than_the_source_needs(story):
    story.pytorch()
    story.edit("CMakeLists.txt", "VERSION 3.18", "VERSION 3.27")
    story.first_on_path(tools.conda("cmake=3.25") / "bin")
    story.tell("3.27 or higher is required", "cmake-too-old.*", "check", repaired=True, recipe="cmake-too-old")


def test_the_compiler_of_the_last_configuration_is_gone(story):
    story.pytorch()
    compiler = story.program("g++-11", 'exec g++ "$@"')
    story.shell(f"CXX={compiler} cmake -GNinja -B build -DCMAKE_INSTALL_PREFIX=torch; touch CMakeLists.txt")
    compiler.unlink()
    story.tell(
        "not a full path to an existing compiler",
        "build-folder-of-other-compiler",
        "check",
        repaired=True,
        recipe="cmake-stale-compiler",
    )


@slow
def test_the_last_configuration_was_for_make(story):
    story.pytorch()
    story.shell("cmake -B build -G 'Unix Makefiles'")
    story.tell("Does not match the generator", "stale-cmake-cache", repaired=True, recipe="cmake-stale-generator")


@slow
def test_a_new_cxx_is_ignored_once_configured(story):
    story.pytorch()
    story.late("#include <format>\n", "target_compile_features(late PRIVATE cxx_std_20)")
    story.shell("cmake -GNinja -B build -DCMAKE_INSTALL_PREFIX=torch")
    story.set(**tools.gcc("16"))
    story.tell(
        "format: No such file", "build-folder-of-other-compiler", "check", repaired=True, recipe="cmake-cxx-ignored"
    )


def build_and_damage(story, script):
    """A finished stock build whose late.cpp.o is then replaced, and whose healthy files have all changed."""
    story.shell(story.stock)
    # The story is told in a copy of the tree, where only an object that torchmake has a record of is kept.
    story.attempt("build", "--wheel")
    # As after a power cut, no time stamp shows the damage, so it is found only by the link.
    story.shell(f"""object=$(ls build/CMakeFiles/late.dir/late.*.o); cp -p $object ../dated; {script}
        touch -r ../dated $object; touch -d tomorrow build/.torchmake/inputs/*
        rm build/liblate.so; touch aten/common.h""")


def test_an_object_was_truncated_by_an_interrupted_build(story):
    story.pytorch()
    story.late("int late() { return 1; }\n")
    build_and_damage(story, "truncate -s 100 $object")
    result = story.tell("file too short", ".*damaged-object", "check", repaired=True, recipe="truncated-object")
    assert "removed build/CMakeFiles/late.dir/late.cpp.o" in result["build"]["changes"][0]


@slow
def test_an_object_of_an_older_nvcc_is_linked_again(story):
    story.pytorch(files={"../old.cpp": 'extern "C" int cudaSetupArgument();\nint f() { return cudaSetupArgument(); }'})
    story.cuda("8.0")
    story.late(KERNEL, "target_link_options(late PRIVATE LINKER:--no-undefined)", name="late.cu")
    build_and_damage(story, "g++ -fPIC -c ../old.cpp -o $object")
    says = "undefined reference to .cudaSetupArgument"
    story.tell(says, "stale-cuda-object", repaired=True, recipe="cuda-stale-launch-api")


def test_a_library_of_the_last_configuration_has_moved(story):
    story.pytorch()
    story.late(
        "int late() { return 1; }\n", "find_library(BLAS_LIBRARY tinyblas)\ntarget_link_libraries(late ${BLAS_LIBRARY})"
    )
    old, new = story.folder.parent / "old", story.folder.parent / "new"
    story.shell(f"""mkdir {old}; g++ -shared late.cpp -o {old}/libtinyblas.so
        CMAKE_LIBRARY_PATH={old} cmake -GNinja -B build -DCMAKE_INSTALL_PREFIX=torch; mv {old} {new}""")
    story.set(CMAKE_LIBRARY_PATH=new)
    story.tell("missing and no known rule", "build-folder-names-lost-library", "check", repaired=True)
