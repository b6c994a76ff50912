"""What a requirements file asks for is honoured or refused: hashes, extras, editables and the index."""

import hashlib
import json
import os
import shutil
from pathlib import Path

import pytest
from sandbox import wait_until
from shop import Shop

needs_uv = pytest.mark.skipif(not shutil.which("uv"), reason="there is no uv")


@pytest.fixture
def shop(sandbox):
    return Shop(sandbox)


def endings(result):
    return [(row["name"], row["result"]) for row in result["results"]]


def requirements(sandbox, *lines):
    (sandbox.root / "all.txt").write_text("\n".join(lines))
    return "-r", "all.txt"


def locked(shop, name):
    digest = hashlib.sha256(next(shop.index.glob(f"{name}-1.0*")).read_bytes()).hexdigest()
    return f"{name}==1.0 \\\n    --hash=sha256:{digest}"


def prepend(file, text):
    file.write_text(text + file.read_text())


def cached_file(sandbox, name):
    return next(sandbox.folder.glob(f"cache/torchmake/sources/**/{name}"))


def test_files_that_changed_after_they_were_locked_are_refused(sandbox, shop):
    shop.sdist("alpha")
    shop.wheel("helper")
    arguments = requirements(sandbox, locked(shop, "alpha"), locked(shop, "helper"))
    shutil.rmtree(sandbox.folder / "sdists")
    shop.sdist("alpha", before=f"open({str(sandbox.folder / 'ran')!r}, 'w')\n")
    shop.wheel("helper", files={"helper/swapped.py": ""})
    result = sandbox.build(*arguments, "--yes", status=1)
    assert endings(result) == [("alpha", "failed"), ("helper==1.0", "failed")]
    assert result["findings"][0]["id"] == "hash-mismatch"
    assert shop.installed() == ["torch-2.6.0+cpu"] and not (sandbox.folder / "ran").exists()


@pytest.mark.parametrize("installer", ["pip", pytest.param("uv", marks=[needs_uv, pytest.mark.slow])])
def test_a_locked_file_is_installed_and_nothing_beyond_it(sandbox, shop, installer):
    if installer == "uv":
        sandbox.borrow(lambda name: "setuptools" in name or "distutils" in name)
        (sandbox.root / "uv.toml").write_text(f'no-index = true\nfind-links = ["{shop.index}"]')
    shop.sdist("alpha", needs=["helper"])
    shop.wheel("helper", needs=["indirect"])
    shop.wheel("indirect")
    shop.wheel("trainer", needs=["alpha"])
    sandbox.build(*requirements(sandbox, locked(shop, "helper")), "--yes", status=1)
    assert shop.installed() == ["torch-2.6.0+cpu"]

    lines = [locked(shop, name) for name in ("alpha", "helper", "indirect", "trainer")]
    sandbox.build(*requirements(sandbox, *lines), "--yes")
    assert shop.installed() == ["alpha-1.0", "helper-1.0", "indirect-1.0", "torch-2.6.0+cpu", "trainer-1.0"]
    record = json.loads((sandbox.site / "alpha-1.0.dist-info/torchmake.json").read_text())
    assert lines[0].endswith(record["hash"]) and record["hash"].startswith("sha256:")


def test_an_editable_repository_is_checked_out_and_gets_its_extras(sandbox, shop):
    repository = shop.project(sandbox.folder / "ops", "ops")
    extras = "extras_require={'all': ['ops[plots]'], 'plots': ['plotter'], 'other': ['unwanted']}, packages="
    (repository / "setup.py").write_text((repository / "setup.py").read_text().replace("packages=", extras))
    shop.commit(repository)
    shop.wheel("plotter")
    arguments = requirements(sandbox, f"-e git+{repository.as_uri()}#egg=ops[all]")
    assert endings(sandbox.build(*arguments, "--yes")) == [("ops", "built"), ("plotter", "by pip")]
    assert Path(sandbox.evaluate("ops, plotter", "ops.__file__")) == sandbox.venv / "src/ops/ops/__init__.py"

    (repository / "later").touch()
    shop.commit(repository)
    assert "move it away" in sandbox.refusal(*arguments, "--yes")["summary"]


def test_a_dry_run_asks_the_index_and_opens_no_wheel(sandbox, shop):
    (shop.index / "helper-1.0-py3-none-any.whl").write_text("pip would fail if it downloaded this")
    shop.wheel("alpha", "0.9")
    shop.sdist("alpha")
    (sandbox.root / "pure").mkdir()
    (sandbox.root / "pure/setup.py").write_text("from setuptools import setup; setup(name='pure')")
    result = sandbox.build(*requirements(sandbox, "helper", "alpha", "-e ./pure[dev]"), "--dry-run")
    assert endings(result) == [("2 other packages", "left to pip"), ("alpha", "planned")]
    assert f"--editable={sandbox.root}/pure[dev]" in result["results"][0]["build"]["commands"][0]


def test_every_line_that_is_not_installed_is_mentioned(sandbox, shop):
    text = "dependencies:\n- ffmpeg=4\n- pip:\n  - triton\n  - winonly; os_name == 'nt'\nextras: [a]\n"
    (sandbox.root / "env.yml").write_text(text)
    done = sandbox.torchmake("build", "-r", sandbox.root / "env.yml", "--python", sandbox.venv, env=sandbox.environment)
    assert [word for word in ("ffmpeg=4", "triton", "winonly", "extras") if word not in done.stdout + done.stderr] == []


def test_what_was_fetched_from_one_index_does_not_stand_in_for_another(sandbox, shop):
    shop.sdist("alpha")
    sandbox.build("alpha==1.0", "--fetch-only")
    shutil.rmtree(shop.index)
    assert endings(sandbox.build("alpha==1.0", "--dry-run")) == [("alpha", "planned")]
    other = sandbox.refusal("alpha==1.0", "--dry-run", PIP_FIND_LINKS=str(shop.index.with_name("other")))
    assert other["id"] == "source-not-available"


def test_an_environment_that_uv_made_uses_the_index_in_uvs_settings(sandbox, shop):
    shop.sdist("alpha")
    (sandbox.root / "simple").mkdir()
    (shop.index / "index.html").write_text('<a href="alpha-1.0.tar.gz">alpha</a>')
    shop.index.rename(sandbox.root / "simple/alpha")
    (sandbox.root / "pyproject.toml").write_text('[[tool.uv.index]]\nurl = "simple"\ndefault = true\n')
    prepend(sandbox.venv / "pyvenv.cfg", "uv = 0.9\n")
    sandbox.environment = {
        name: value for name, value in sandbox.environment.items() if not name.startswith(("PIP_", "UV_"))
    }
    assert endings(sandbox.build("alpha==1.0", "--dry-run", PIP_CONFIG_FILE="/dev/null")) == [("alpha", "planned")]


def test_an_edited_copy_is_kept_and_not_built_as_the_original(sandbox, shop):
    repository = shop.project(sandbox.folder / "ops", "ops")
    prepend(repository / "setup.py", "open('ops/__init__.py', 'a').write('# a version\\n'); open('made.py', 'w')\n")
    shop.commit(repository)
    url = f"git+{repository.as_uri()}"
    sandbox.build(url, "--wheel")
    sandbox.build(url, "--dry-run")  # The build's own changes are no edits.

    header = cached_file(sandbox, "answer.h")
    before = header.stat()
    header.write_text(header.read_text().replace("4", "5"))
    os.utime(header, ns=(before.st_atime_ns, before.st_mtime_ns))
    (header.parent / "Python.h").touch()
    finding = sandbox.refusal(url, "--dry-run")
    assert finding["id"] == "cached-source-edited" and "include/Python.h, include/answer.h" in finding["summary"]
    sandbox.build(header.parents[1], "--dry-run")
    sandbox.run("sh", "-c", finding["fixes"][1]["commands"][0], cwd=sandbox.root)
    sandbox.build(url, "--dry-run")
    assert header.read_text() == (repository / "include/answer.h").read_text()


def test_what_a_killed_build_changed_is_no_edit(sandbox, shop):
    shop.sdist("alpha", before="open('made.py', 'w'); import time; time.sleep(600)\n")
    archive = shop.index / "alpha-1.0.tar.gz"
    with sandbox.start("build", archive) as build:
        wait_until(lambda: list(sandbox.folder.glob("cache/torchmake/sources/*/*/made.py")))
        build.kill()
    assert endings(sandbox.build(archive, "--dry-run"))[0][1] == "planned"


def test_nothing_is_installed_after_torch_has_failed(sandbox, shop):
    shop.recipes(f'[[recipe]]\nname = "torch"\ngit = "{sandbox.folder}/absent"\nref = "HEAD"')
    shop.wheel("helper")
    result = sandbox.build("torch", "alpha==1.0", *requirements(sandbox, "helper"), "--yes", status=1)
    assert endings(result) == [("torch", "failed"), ("alpha", "not begun")]


def test_vllm_is_not_told_to_use_a_precompiled_wheel(sandbox, shop):
    shop.project(sandbox.root, "vllm")
    # Some releases test only whether the variable is empty.
    assert "export VLLM_USE_PRECOMPILED=''" in sandbox.build("--dry-run", VLLM_USE_PRECOMPILED="0")["build"]["commands"]
