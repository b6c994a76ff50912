"""A copy of a small project with a Python environment of its own, under a path with a space in it."""

import contextlib
import os
import re
import shutil
import signal
import subprocess
import sys
import sysconfig
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PROJECTS = ROOT / "tests/projects"
BUILD_VARIABLE = re.compile(r"(USE|BUILD|CMAKE|FORCE|TORCH|CONDA|CCACHE)_.*|CC|CXX|.*FLAGS|MAX_JOBS|VIRTUAL_ENV")
needs_nvcc = pytest.mark.skipif(not shutil.which("nvcc"), reason="there is no nvcc")
GIT = "git -c user.name=test -c user.email=test@localhost"


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def contents(*folders):
    """Each file's mode, with its bytes or where it links to."""
    paths = [path for folder in folders for path in folder.rglob("*") if path.is_symlink() or path.is_file()]
    return {path: (path.lstat().st_mode, path.readlink() if path.is_symlink() else path.read_bytes()) for path in paths}


class Sandbox:
    def __init__(self, torchmake, folder):
        self.torchmake = torchmake
        self.folder = folder / "a b"
        self.root = self.folder / "project"
        self.venv = self.folder / "venv"
        self.python = self.venv / "bin/python"
        subprocess.run([sys.executable, "-m", "venv", "--without-pip", self.venv], check=True)
        self.site = next(self.venv.glob("lib/*/site-packages"))
        # torch, pip and the backends are borrowed from the tests' own environment.
        (self.site / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
        self.environment = {name: value for name, value in os.environ.items() if not BUILD_VARIABLE.fullmatch(name)}
        # Without bytecode files, each import of torch takes several times as long.
        self.environment.pop("PYTHONDONTWRITEBYTECODE", None)
        self.environment.update(XDG_CACHE_HOME=str(self.folder / "cache"), CUDA_VISIBLE_DEVICES="")

    def borrow(self, wanted):
        """Borrow only the packages whose names pass."""
        folder = self.folder / "borrowed"
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        for source in Path(sysconfig.get_path("purelib")).iterdir():
            if wanted(source.name):
                (folder / source.name).symlink_to(source)
        (self.site / "borrowed.pth").write_text(str(folder))

    def copy(self, *names):
        for name in names:
            shutil.copytree(PROJECTS / name, self.root, dirs_exist_ok=True)
        return self

    def edit(self, name, old, new):
        text = (self.root / name).read_text()
        assert old in text
        (self.root / name).write_text(text.replace(old, new))

    @contextlib.contextmanager
    def users_work(self):
        """Add work of each kind to the project and the Python, and fail if a file in either is then lost or changed."""
        script = f"""mkdir -p build dist env "$0/other" "$0/other-1.0.dist-info"
            printf 'build\\ndist\\nenv\\n*.so\\n' >.gitignore; echo first | tee tracked.txt modified.txt staged.txt
            git init -q; git add -A; {GIT} commit -qm first
            echo second | tee -a modified.txt staged.txt untracked.txt env/ignored.txt build/notes.txt vendor.so
            git add staged.txt; echo wheel >dist/other-1.0-py3-none-any.whl
            echo 'mine = 1' >"$0/other/__init__.py"
            printf 'Name: other\\nVersion: 1.0\\n' >"$0/other-1.0.dist-info/METADATA"
        """
        self.run("sh", "-ec", script, self.site, cwd=self.root)
        before = contents(self.root, self.site)
        staged = self.run("git", "ls-files", "--stage", cwd=self.root)
        yield self
        after = contents(self.root, self.site)
        # Any git command may rewrite the index with the same entries.
        assert [path for path in before if after.get(path) != before[path] and path.name != "index"] == []
        assert self.run("git", "-c", "core.fsmonitor=", "ls-files", "--stage", cwd=self.root) == staged

    @contextlib.contextmanager
    def own_disk(self, folder):
        """Move a folder to a file system of its own, and give a function that changes its size or mode."""
        folder.mkdir(exist_ok=True)
        source = folder.rename(folder.with_name("moved"))
        folder.mkdir()
        if subprocess.run(["mount", "-t", "tmpfs", "tmpfs", folder], capture_output=True, check=False).returncode:
            pytest.skip("mounting needs root")
        try:
            shutil.copytree(source, folder, symlinks=True, dirs_exist_ok=True)
            shutil.rmtree(source)
            yield lambda options: self.run("mount", "-o", f"remount,{options}", folder)
        finally:
            self.run("umount", "--lazy", folder)

    def program(self, name, script):
        """Put a stand-in first on PATH."""
        path = self.folder.parent / "bin" / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(f"#!/bin/sh\n{script}\n")
        path.chmod(0o755)
        self.environment["PATH"] = f"{path.parent}:{self.environment['PATH']}"
        return path

    def command(self, *arguments, status=0, **variables):
        environment = {**self.environment, **variables}
        return self.torchmake.json(*arguments, "--python", self.venv, status=status, env=environment, cwd=self.root)

    def build(self, *arguments, **options):
        return self.command("build", *arguments, **options)

    def refusal(self, *arguments, **variables):
        """The first finding of a build that fails."""
        result = self.build(*arguments, status=1, **variables)
        assert not result["build"]["verified"]
        return result["findings"][0]

    def start(self, *arguments, **options):
        """The options are Popen's."""
        return subprocess.Popen(
            [self.torchmake.path, *arguments, "--python", self.venv],
            **{
                "cwd": self.root,
                "env": self.environment,
                **dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.DEVNULL),
                # The tests may run under nohup, which torchmake respects.
                "preexec_fn": lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL),
                **options,
            },
        )

    def start_build(self, **variables):
        return self.start("build", env={**self.environment, **variables})

    def stock_build(self, **variables):
        command = [self.python, "-m", "pip", "install", "-v", "--no-build-isolation", "--no-deps", "."]
        return self.run(*command, cwd=self.root, **variables)

    def run(self, *command, cwd="/", **variables):
        environment = {**self.environment, **variables}
        done = subprocess.run(command, cwd=cwd, env=environment, errors="replace", capture_output=True, check=False)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout + done.stderr

    def evaluate(self, imports, expression):
        return self.run(self.python, "-c", f"import {imports}; print({expression})").strip()

    def files(self):
        return {str(path.relative_to(self.root)) for path in self.root.rglob("*") if not path.is_dir()}

    def processes(self, awake=False):
        """The command lines of those that work in the project."""
        found = []
        for process in Path("/proc").glob("[0-9]*"):
            try:
                # D is the state of a parent whose child was stopped between vfork and exec.
                is_stopped = re.search(rb"\) [TD] ", (process / "stat").read_bytes())
                if (process / "cwd").readlink().is_relative_to(self.root) and not (awake and is_stopped):
                    found.append((process / "cmdline").read_bytes().replace(b"\0", b" ").decode(errors="replace"))
            except OSError:
                continue
        return found
