"""Installed by pip or run by uvx, it builds an extension outside the checkout."""

import json
import platform
import shutil
import sys
from pathlib import Path

import pytest
from sandbox import ROOT

pytestmark = pytest.mark.slow


@pytest.fixture
def wheel(released):
    return released(f"*_{platform.machine()}.whl")


def check_build(sandbox, *program, **variables):
    shutil.copytree(ROOT / "examples/axpy", sandbox.root, ignore=shutil.ignore_patterns("build"))
    output = sandbox.run(*program, "build", "--json", cwd=sandbox.root, USE_CUDA="0", **variables)
    assert json.JSONDecoder().raw_decode(output)[0]["build"]["verified"]
    assert "= [12.0, 24.0, 36.0]" in sandbox.run(sandbox.python, ROOT / "examples/run_axpy.py")


def check_installation(sandbox, requirement):
    pip = [sandbox.python, "-m", "pip"]
    before = set(sandbox.venv.rglob("*"))
    sandbox.run(*pip, "install", requirement)
    program = sandbox.venv / "bin/torchmake"
    version = sandbox.evaluate("importlib.metadata as metadata", "metadata.version('torchmake')")
    assert sandbox.run(program, "--version") == f"torchmake {version}\n"
    assert (sandbox.venv / "share/man/man1/torchmake.1").is_file()
    added = {path for path in sandbox.venv.rglob("*") if path.is_file()} - before
    check_build(sandbox, program, VIRTUAL_ENV=str(sandbox.venv))
    sandbox.run(*pip, "uninstall", "--yes", "torchmake")
    assert not [path for path in added if path.exists()]


def test_from_the_wheel(sandbox, wheel):
    check_installation(sandbox, wheel)


def test_from_a_git_url(sandbox):
    """This compiles the last commit."""
    check_installation(sandbox, f"git+{ROOT.as_uri()}")


def test_uvx_builds_for_the_python_on_path_and_not_for_its_own(sandbox, wheel):
    uvx = Path(sys.executable).with_name("uvx")
    path = f"{sandbox.venv / 'bin'}:{sandbox.environment['PATH']}"
    check_build(sandbox, uvx, "--quiet", "--offline", "--from", wheel, "torchmake", PATH=path)
