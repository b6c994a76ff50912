"""Fixtures for the files that `make release` left in dist/. `make test-release` runs these tests."""

from pathlib import Path

import pytest

DIST = Path(__file__).resolve().parents[2] / "dist"


@pytest.fixture(scope="session")
def released():
    """The one release file that matches a pattern."""
    if not DIST.is_dir():
        pytest.skip("run `make release` first")

    def find(pattern):
        (file,) = DIST.glob(pattern)
        return file

    return find
