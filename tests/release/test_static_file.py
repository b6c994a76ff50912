"""The static files, on systems other than the one that built them."""

import gzip
import json
import os
import platform
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from sandbox import ROOT

pytestmark = pytest.mark.slow
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="chroot needs root")


ROOTS = Path(os.environ.get("TORCHMAKE_ROOTS", Path.home() / ".cache/torchmake/roots"))
LOG = "/usr/bin/ld: libm2.a(x.o): unrecognized relocation (0x2a) in section `.text'\n"
# No passwd file knows this user, as in a container that is run with --user.
USER = 4321
QEMU = "qemu-aarch64-static"


def first_finding(*command):
    done = subprocess.run([*command, "--json"], capture_output=True, text=True, env={"PATH": os.environ["PATH"]})
    assert done.returncode == 1, done.stdout + done.stderr
    return json.loads(done.stdout)["findings"][0]["id"]


@needs_root
def test_it_explains_a_log_in_an_empty_root(released, tmp_path):
    tmp_path.chmod(0o755)
    shutil.copy(released(f"*-linux-{platform.machine()}"), tmp_path / "torchmake")
    (tmp_path / "plain").write_text(LOG)
    (tmp_path / "utf-16.gz").write_bytes(gzip.compress(LOG.encode("utf-16")))
    with zipfile.ZipFile(tmp_path / "zip", "w") as archive:
        archive.writestr("Übersetzen.txt", LOG)
    for log in ("plain", "utf-16.gz", "zip"):
        command = ["chroot", f"--userspec={USER}:{USER}", tmp_path, "/torchmake", "explain", log]
        assert first_finding(*command) == "linker-too-old"


def in_root(root, *command, user=0):
    """Run a command with /proc and /dev, whose mounts end with it."""
    script = 'mount -t proc proc "$0/proc" && mount --rbind /dev "$0/dev" && exec "$@"'
    chroot = ["chroot", f"--userspec={user}:{user}", root]
    variables = ["env", "-i", "PATH=/usr/bin:/bin:/usr/sbin:/sbin", "DEBIAN_FRONTEND=noninteractive"]
    done = subprocess.run(
        ["unshare", "--mount", "sh", "-c", script, root, *chroot, *variables, *command], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def debian_root(codename):
    """That release, with its own compiler, Python and PyTorch. It is kept for the next run."""
    root = ROOTS / codename
    if not (root / "etc/debian_version").exists():
        ROOTS.mkdir(parents=True, exist_ok=True)
        subprocess.run(["debootstrap", "--variant=minbase", codename, root], check=True, stdout=subprocess.DEVNULL)
    packages = ["g++", "ninja-build", "libtorch-dev"]
    packages += [f"python3-{name}" for name in ["dev", "venv", "setuptools", "wheel", "torch"]]
    in_root(root, "apt-get", "update")
    in_root(
        root, "apt-get", "install", "--yes", "--no-install-recommends", "-oDpkg::Options::=--force-unsafe-io", *packages
    )
    return root


@needs_root
@pytest.mark.parametrize("codename", ["bullseye", "trixie"], ids=["Debian 11", "Debian 13"])
def test_a_user_builds_an_extension(released, codename):
    root = debian_root(codename)
    home = root / "home/user"
    shutil.rmtree(home, ignore_errors=True)
    shutil.copytree(ROOT / "examples", home, ignore=shutil.ignore_patterns("build"))
    shutil.copy(released(f"*-linux-{platform.machine()}"), home / "torchmake")
    subprocess.run(["chown", "-R", f"{USER}:{USER}", home], check=True)

    def run(*command):
        return in_root(root, "env", "--chdir=/home/user", "HOME=/home/user", *command, user=USER)

    run("python3", "-m", "venv", "--system-site-packages", "venv")
    assert json.loads(run("./torchmake", "build", "axpy", "--python", "venv", "--json"))["build"]["verified"]
    shutil.rmtree(home / "axpy")
    assert "= [12.0, 24.0, 36.0]" in run("venv/bin/python", "run_axpy.py")


def test_the_aarch64_file_passes_the_tests_of_explain(released, tmp_path):
    program = tmp_path / "torchmake"
    program.write_text(f"#!/bin/sh\nexec {shutil.which(QEMU)} '{released('*-linux-aarch64')}' \"$@\"\n")
    program.chmod(0o755)
    tests = [sys.executable, "-m", "pytest", "-q", f"--basetemp={tmp_path / 'tests'}", "tests/e2e/test_explain.py"]
    subprocess.run(tests, cwd=ROOT, env={**os.environ, "TORCHMAKE": str(program)}, check=True)


@pytest.mark.parametrize("page_size", [16384, 65536])
def test_the_aarch64_file_serves_kernels_with_large_pages(released, tmp_path, page_size):
    program = released("*-linux-aarch64")
    segments = subprocess.check_output(["readelf", "--segments", "--wide", program], text=True)
    alignments = [int(text, 16) for text in re.findall(r"^ +LOAD .* (\w+)$", segments, re.MULTILINE)]
    assert min(alignments) >= page_size
    (tmp_path / "log").write_text(LOG)
    assert first_finding(QEMU, "-p", str(page_size), program, "explain", tmp_path / "log") == "linker-too-old"
