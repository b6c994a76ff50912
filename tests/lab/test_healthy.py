"""Set-ups that build. Neither `check` nor rehearsal may report an error in them."""

from pathlib import Path

import pytest
import tools
from story import KERNEL

pytestmark = pytest.mark.slow

# A program and a library, with OpenMP and the system's libraries, give every trial something to try.
PARTS = """
    find_package(OpenMP)
    target_link_libraries(late PRIVATE torch_cpu m $<TARGET_NAME_IF_EXISTS:OpenMP::OpenMP_CXX>)
    add_executable(tool tool.cpp)
    target_link_libraries(tool late dl)"""
LOOP = """#include <vector>
void clear(std::vector<int>& x) {
#pragma omp parallel for
  for (int i = 0; i < 9; ++i) x[i] = 0;
}
"""
BUILD_PACKAGES = ("setuptools", "wheel", "pip")


def pytorch(story, version="2.9.0"):
    story.pytorch(files={"tool.cpp": "int main() {}\n"}, version=version)
    story.late(LOOP, PARTS)


def assert_healthy(story):
    findings = story.command("check")["findings"]
    assert [finding["id"] for finding in findings if finding["severity"] == "error"] == []
    assert story.build("--wheel", "--no-fix")["build"]["verified"]
    assert "torchmake: rehearsal found nothing" in (story.root / "build/.torchmake/build.log").read_text()


@pytest.mark.parametrize(
    "variables",
    [
        {},
        {"CC": "clang", "CXX": "clang++", "LDFLAGS": "-fuse-ld=lld"},
        {"CC": "clang-19", "CXX": "clang++-19", "LDFLAGS": "-fuse-ld=mold"},
        {"CXXFLAGS": "-g -O2 -flto -Werror", "LDFLAGS": "-fuse-ld=gold -Wl,-z,defs"},
    ],
    ids=["gcc", "clang-lld", "clang-19-mold", "lto-gold"],
)
def test_the_systems_tools(story, variables):
    pytorch(story)
    story.set(**variables)
    assert_healthy(story)


@pytest.mark.parametrize("version", ["11", "14", "16"])
def test_condas_gcc(story, version):
    pytorch(story)
    compilers = tools.gcc(version)
    # As activating conda's compilers does.
    libraries = Path(compilers["CXX"]).parents[1] / "lib"
    story.set(**compilers, LDFLAGS=f"-Wl,-rpath,{libraries} -Wl,-rpath-link,{libraries}")
    assert_healthy(story)


@pytest.mark.parametrize("version", ["12.4", "12.8"])
def test_condas_toolkit(story, version):
    story.pytorch()
    story.set(CUDA_HOME=tools.toolkit(version))
    story.first_on_path(tools.toolkit(version) / "bin")
    story.cuda("8.0")
    story.edit("torch/__init__.py", '"13.0"', f'"{version}"')
    story.late(KERNEL, name="late.cu")
    assert_healthy(story)


@pytest.mark.parametrize(("python", "torch"), [("3.10", "2.6.0"), ("3.13", "2.9.0")])
def test_condas_python(story, python, torch):
    pytorch(story, torch)
    story.venv = tools.conda(f"python={python}", *BUILD_PACKAGES)
    assert_healthy(story)


def test_an_environment_of_uvs_with_cmake_4(story):
    pytorch(story)
    story.venv = story.folder / "uv"
    story.run(tools.conda("uv") / "bin/uv", "venv", "--python", story.python, story.venv)
    (story.venv / story.site.relative_to(story.folder / "venv") / "borrowed.pth").symlink_to(
        story.site / "borrowed.pth"
    )
    story.first_on_path(tools.conda("cmake=4") / "bin")
    assert_healthy(story)


@pytest.mark.parametrize("variables", [{}, {"CC": "clang", "CXX": "clang++"}], ids=["gcc", "clang"])
def test_an_extension_of_the_real_torch(story, variables):
    story.extension()
    story.set(**variables)
    assert_healthy(story)


def test_a_cuda_extension_of_the_real_torch(story):
    story.extension()
    story.cuda("8.0")
    assert_healthy(story)
