"""Fixtures for the tests that drive the real executable."""

import functools
import http.server
import json
import os
import re
import shutil
import subprocess
import threading
from pathlib import Path

import pytest
from sandbox import ROOT, Sandbox


def pytest_addoption(parser):
    parser.addoption("--require-cuda-tests", action="store_true", help="fail a skipped CUDA test if nvcc is installed")


def has_nvcc():
    """Also where it is installed and not on PATH, since that is how the CUDA tests come to be skipped unnoticed."""
    homes = [os.environ.get("CUDA_HOME"), os.environ.get("CUDA_PATH"), "/usr/local/cuda"]
    return bool(shutil.which("nvcc")) or any(Path(home, "bin/nvcc").exists() for home in homes if home)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if not report.skipped or hasattr(report, "wasxfail") or not item.config.getoption("--require-cuda-tests"):
        return report
    reason = report.longrepr[2]
    conditions = " ".join([reason, *(mark.kwargs["reason"] for mark in item.iter_markers("skipif"))])
    # The stories of a machine without a GPU cannot be told on one that has a driver.
    if re.search("nvcc|CUDA", conditions) and "there is a driver" not in reason and has_nvcc():
        report.outcome = "failed"
        report.longrepr = f"nvcc is installed, but this CUDA test did not run. {reason}"
    return report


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


@pytest.fixture
def publisher(tmp_path):
    """A folder, and the address on this machine that serves it."""
    folder = tmp_path / "published"
    folder.mkdir()
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=folder)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield folder, f"http://127.0.0.1:{server.server_port}"
        server.shutdown()
