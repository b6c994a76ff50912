"""Old and new tools from conda-forge, fetched once into a folder that outlasts the run."""

import fcntl
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
HOME = Path(os.environ.get("TORCHMAKE_LAB", CACHE / "torchmake/lab"))
TRIPLE = "x86_64-conda-linux-gnu"


def conda(*packages):
    """The prefix of an environment that holds these packages. Stories that call this are slow."""
    prefix = HOME / re.sub(r"[^\w.]+", "-", " ".join(packages))
    HOME.mkdir(parents=True, exist_ok=True)
    with open(f"{prefix}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (prefix / "complete").exists():
            manager = shutil.which("micromamba") or shutil.which("conda") or pytest.skip("there is no micromamba")
            shutil.rmtree(prefix, ignore_errors=True)
            subprocess.run([manager, "create", "-qy", "-p", prefix, "-c", "conda-forge", *packages], check=True)
            (prefix / "complete").touch()
    return prefix


def binutils(version, *programs):
    """A folder that holds only these programs of that binutils, to put on PATH or to name with -B."""
    prefix = conda(f"binutils_impl_linux-64={version}")
    folder = prefix / "only" / "-".join(programs)
    folder.mkdir(parents=True, exist_ok=True)
    for name in programs:
        if not (folder / name).exists():
            (folder / name).symlink_to(next(prefix.glob(f"bin/x86_64-*-{name}")))
    return folder


def gcc(version):
    """CC and CXX for that GCC."""
    prefix = conda(f"gxx_impl_linux-64={version}")
    return {"CC": f"{prefix}/bin/{TRIPLE}-gcc", "CXX": f"{prefix}/bin/{TRIPLE}-g++"}


def toolkit(version):
    """The CUDA_HOME of that toolkit: nvcc, the runtime and NVTX alone."""
    return conda("cuda-nvcc-impl", "cuda-cudart-dev", "cuda-nvtx-dev", f"cuda-version={version}")
