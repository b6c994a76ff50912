"""Fixtures for the tests that drive the real executable."""

import json
import os
import subprocess
from pathlib import Path

import pytest
from sandbox import Sandbox

ROOT = Path(__file__).resolve().parents[1]


class Torchmake:
    path = Path(os.environ.get("TORCHMAKE", ROOT / "build/torchmake")).resolve()

    @property
    def is_sanitized(self):
        return b"__asan_init" in self.path.read_bytes()

    def __call__(self, *arguments, **options):
        """Run it. The options are subprocess.run's."""
        defaults = {"capture_output": True, "text": True, "timeout": 900, "check": False}
        if "input" not in options:
            defaults["stdin"] = subprocess.DEVNULL
        return subprocess.run([self.path, *map(str, arguments)], **{**defaults, **options})

    def json(self, *arguments, status=0, **options):
        """Run it with --json, check its exit status, and return what it printed."""
        result = self(*arguments, "--json", **options)
        assert result.returncode == status, result.stdout.partition('"facts"')[0] + result.stderr
        return json.loads(result.stdout)


@pytest.fixture(scope="session")
def torchmake():
    return Torchmake()


@pytest.fixture(scope="session")
def shared():
    """Outside logs, which are kept beside the repository."""
    folder = Path(os.environ.get("TORCHMAKE_SHARED", ROOT.parent / "shared"))
    if not folder.is_dir():
        pytest.skip("the shared logs are absent")
    return folder


@pytest.fixture
def sandbox(torchmake, tmp_path):
    return Sandbox(torchmake, tmp_path)


@pytest.fixture
def pytorch(sandbox):
    """The stand-in for PyTorch, in the era of 2.6."""
    return sandbox.copy("pytorch", "eras/setup")


@pytest.fixture
def extension(sandbox):
    return sandbox.copy("extension")
