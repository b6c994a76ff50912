"""Installing from source, and which Python an installed program serves. tests/release/ tries the release's files."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import tomllib
from sandbox import ROOT


def output(*command, **options):
    return subprocess.check_output(command, text=True, **options)


def test_cmake_installs_the_program_with_its_manual_and_completions(torchmake, tmp_path):
    if not torchmake.path.with_name("cmake_install.cmake").exists():
        pytest.skip("the program is not in its build folder")
    output("cmake", "--install", torchmake.path.parent, "--prefix", tmp_path / "a b")
    installed = {str(path.relative_to(tmp_path / "a b")) for path in tmp_path.rglob("*") if path.is_file()}
    assert installed == {
        "bin/torchmake",
        "share/doc/torchmake/LICENSE",
        "share/man/man1/torchmake.1",
        "share/bash-completion/completions/torchmake",
        "share/fish/vendor_completions.d/torchmake.fish",
        "share/zsh/site-functions/_torchmake",
    }
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert output(tmp_path / "a b/bin/torchmake", "--version") == f"torchmake {version}\n"


def test_missing_libraries_get_one_message_that_names_their_packages(tmp_path):
    # Searching only below an empty folder finds none of them.
    nowhere = [f"-DCMAKE_FIND_ROOT_PATH_MODE_{kind}=ONLY" for kind in ("INCLUDE", "LIBRARY", "PACKAGE")]
    command = ["cmake", "-GNinja", "-S", ROOT, "-B", tmp_path, f"-DCMAKE_FIND_ROOT_PATH={tmp_path}", *nowhere]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stderr.count("CMake Error")) == (1, 1)
    assert re.search(r"apt-get install libcli11-dev .*libre2-dev .*nettle-dev\n", done.stderr)
    assert re.search(r"dnf install .*elfutils-libelf-devel", done.stderr)
    assert re.search(r"conda install -c conda-forge .*cpp-expected", done.stderr)


def test_an_active_conda_environment_is_left_out_of_a_build_with_the_systems_compiler(tmp_path):
    conda = tmp_path / "conda"
    for folder in ("bin", "lib/cmake/fmt"):
        (conda / folder).mkdir(parents=True)
    (conda / "lib/cmake/fmt/fmt-config-version.cmake").write_text("message(FATAL_ERROR mixed)")
    (conda / "lib/cmake/fmt/fmt-config.cmake").touch()
    environment = {**os.environ, "CONDA_PREFIX": str(conda), "PATH": f"{conda}/bin:{os.environ['PATH']}"}
    output("cmake", "-GNinja", "-S", ROOT, "-B", tmp_path / "build", "-DTORCHMAKE_STATIC=OFF", env=environment)
    assert str(conda) not in (tmp_path / "build/CMakeCache.txt").read_text()


@pytest.fixture
def installed(torchmake, tmp_path):
    """A venv that holds the program, as pip or uv leaves it."""
    venv = tmp_path.resolve() / "venv"
    output(sys.executable, "-m", "venv", "--without-pip", venv)
    shutil.copy(torchmake.path, venv / "bin/torchmake")
    return venv


def chosen_python(venv, **variables):
    text = output(venv / "bin/torchmake", "env", "--json", env=variables)
    return Path(re.search(r'"python.prefix": {\s*"value": "(.*?)"', text)[1])


def test_the_environment_that_uvx_puts_first_on_path_is_passed_over(installed):
    users = os.path.dirname(sys.executable)
    path = f"{installed}/bin:{users}"
    assert chosen_python(installed, PATH=path, UV="uv") == Path(sys.prefix)
    assert chosen_python(installed, PATH=path) == installed
    assert chosen_python(installed, PATH=path, UV="uv", VIRTUAL_ENV=str(installed)) == installed


def test_a_venv_that_also_holds_torch_need_not_be_activated(installed):
    users = os.path.dirname(sys.executable)
    assert chosen_python(installed, PATH=users) == Path(sys.prefix)
    (next(installed.glob("lib/*/site-packages")) / "torch").mkdir()
    assert chosen_python(installed, PATH=users) == installed
    assert chosen_python(installed, PATH=users, VIRTUAL_ENV=sys.prefix) == Path(sys.prefix)
