"""scripts/release_rows.py, on the installed torch and toolkit. It asks no index."""

import importlib
import shutil
import sysconfig
from pathlib import Path

import pytest
import tomllib
from sandbox import ROOT, needs_nvcc


@pytest.fixture
def rows(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "scripts")
    return importlib.import_module("release_rows")


def test_the_table_agrees_with_the_installed_torch(rows):
    site = Path(sysconfig.get_path("purelib"))
    metadata = next(site.glob("torch-*.dist-info"))
    files = [
        metadata / "METADATA",
        *site.glob("torch/*.py"),
        *site.glob("torch/utils/*.py"),
        *site.glob("torch/share/**/*.cmake"),
    ]
    read = rows.torch_columns(lambda ending: next(file for file in files if str(file).endswith(ending)).read_text())
    assert len(read) == 5
    assert rows.update(rows.TABLES / "torch.toml", {"version": rows.release_of(metadata.name[6:]), **read}, write=False)


@needs_nvcc
def test_a_deleted_row_is_written_back_with_its_other_columns_unverified(rows, tmp_path):
    read = rows.toolkit_row(Path(shutil.which("nvcc")).resolve().parents[1])
    before, _, after = (rows.TABLES / "cuda.toml").read_text().partition(f'[[row]]\nversion = "{read["version"]}"')
    table = tmp_path / "cuda.toml"
    table.write_text(before)
    assert not rows.update(table, read, write=True) and rows.update(table, read, write=False)
    written = tomllib.loads(table.read_text())["row"][-1]
    original = tomllib.loads(after.partition("[[row]]")[0])
    assert all(written[column] == original[column] for column in ("arch_min", "arch_max", "gcc_max", "clang_max"))
    assert "driver" in written["unverified"] and "gcc_max" not in written["unverified"]
