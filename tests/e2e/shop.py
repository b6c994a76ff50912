"""A package index and git repositories on this disk, with small extensions in them. Nothing else can be reached."""

import shutil
import subprocess
import tarfile
import zipfile

from sandbox import PROJECTS

# Built by setuptools alone, which takes a tenth of the time that torch's BuildExtension does.
QUICK_SETUP = """import torch
from setuptools import Extension, setup
setup(name="{name}", version="{version}", packages=["{name}"], install_requires={needs},
      ext_modules=[Extension("{name}._C", ["module.cpp"], include_dirs=["include"])])
"""


class Shop:
    def __init__(self, sandbox, real_torch=False):
        self.sandbox = sandbox
        self.real_torch = real_torch
        self.index = sandbox.folder.parent / "index"
        self.index.mkdir()
        sandbox.root.mkdir(exist_ok=True)
        sandbox.environment.update(
            PIP_NO_INDEX="1",
            PIP_FIND_LINKS=str(self.index),
            PIP_CONFIG_FILE="/dev/null",
            GIT_ALLOW_PROTOCOL="file",
            GIT_CONFIG_GLOBAL="/dev/null",
        )
        if not real_torch:
            sandbox.borrow(lambda name: name.startswith(("pip", "setuptools", "distutils", "_distutils")))
            self.install_stand_in("2.6.0+cpu")

    def install_stand_in(self, version):
        files = {
            "torch/__init__.py": "from . import version\n__version__ = version.__version__\n",
            "torch/version.py": f"__version__ = '{version}'\ncuda = None\nhip = None\n",
        }
        for name, text in files.items():
            (self.sandbox.site / name).parent.mkdir(exist_ok=True)
            (self.sandbox.site / name).write_text(text)
        self.record("torch", version)

    def record(self, name, version, needs=(), extra=None):
        """Make it look installed."""
        folder = self.sandbox.site / f"{name.replace('-', '_')}-{version}.dist-info"
        folder.mkdir(exist_ok=True)
        lines = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}"]
        lines += [f"Provides-Extra: {extra}"] if extra else []
        (folder / "METADATA").write_text("\n".join([*lines, *(f"Requires-Dist: {each}" for each in needs), ""]))

    def project(self, folder, name, version="1.0", needs=()):
        shutil.copytree(PROJECTS / "extension", folder, dirs_exist_ok=True)
        (folder / "tiny").rename(folder / name)
        (folder / name / "__init__.py").write_text("from ._C import answer\n")
        script = QUICK_SETUP.format(name=name, version=version, needs=list(needs))
        if self.real_torch:
            script = (folder / "setup.py").read_text().replace("tiny", name)
            script = script.replace('"1.0"', f'"{version}", install_requires={list(needs)}')
        else:
            (folder / "kernel.cu").unlink()
        (folder / "setup.py").write_text(script)
        return folder

    def sdist(self, name, version="1.0", needs=(), before=""):
        folder = self.project(self.sandbox.folder / "sdists" / f"{name}-{version}", name, version, needs)
        (folder / "setup.py").write_text(before + (folder / "setup.py").read_text())
        with tarfile.open(self.index / f"{folder.name}.tar.gz", "w:gz") as archive:
            archive.add(folder, folder.name)

    def wheel(self, name, version="1.0", needs=(), files=None, folder=None):
        path = (folder or self.index) / f"{name}-{version}-py3-none-any.whl"
        info = f"{name}-{version}.dist-info"
        metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
        contents = {
            f"{name}/__init__.py": "",
            **(files or {}),
            f"{info}/METADATA": metadata + "".join(f"Requires-Dist: {each}\n" for each in needs),
            f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        }
        with zipfile.ZipFile(path, "w") as archive:
            for member, text in contents.items():
                archive.writestr(member, text)
            archive.writestr(f"{info}/RECORD", "".join(f"{member},,\n" for member in [*contents, f"{info}/RECORD"]))

    def git(self, folder, *arguments):
        command = ["git", "-c", "user.name=a", "-c", "user.email=a@example.org", *map(str, arguments)]
        done = subprocess.run(
            command, cwd=folder, env=self.sandbox.environment, check=True, text=True, capture_output=True
        )
        return done.stdout.strip()

    def commit(self, folder):
        """Make the folder a repository if it is none, and return the new commit."""
        self.git(folder, "init")
        self.git(folder, "add", ".")
        self.git(folder, "commit", "-m", "More")
        return self.git(folder, "rev-parse", "HEAD")

    def recipes(self, text):
        path = self.sandbox.folder / "recipes.toml"
        path.write_text(text)
        self.sandbox.environment["TORCHMAKE_RECIPES"] = str(path)

    def installed(self):
        return sorted(path.name.removesuffix(".dist-info") for path in self.sandbox.site.glob("*.dist-info"))
