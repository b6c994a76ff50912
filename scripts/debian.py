"""Debian's packages: fetched without installing them, and traced from a file."""

from __future__ import annotations

import json
import os
import platform
import shutil
import subprocess
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

FIELDS = "${Package} ${source:Package} ${source:Version}"
HOLD_BACK = "Package: src:{}\nPin: release l=Debian-Security\nPin-Priority: -1\n\n"


class Package(NamedTuple):
    name: str
    source: str
    version: str
    root: Path

    def copyright(self) -> str:
        return (self.root / "usr/share/doc" / self.name / "copyright").read_text(encoding="utf-8", errors="replace")


def output(*command: str | Path, cwd: Path | None = None) -> str:
    return subprocess.run(command, cwd=cwd, check=True, stdout=subprocess.PIPE, text=True).stdout


def codename() -> str:
    return platform.freedesktop_os_release()["VERSION_CODENAME"]


def apt(folder: Path, architecture: str, *arguments: str) -> str:
    """apt-get on this system's release of Debian, working in the folder."""
    return output(Path(__file__).with_name("private-apt"), folder, architecture, codename(), *arguments)


def fetch_sources(names: list[str], folder: Path) -> list[str]:
    """Download the newest source of each. Returns those for which the mirror lacks the security update's."""
    shutil.rmtree(folder, ignore_errors=True)
    apt(folder, "source", "update", "--error-on=any")
    download = ["source", "--download-only", "--only-source"]
    held_back = []
    for name in names:
        try:
            apt(folder, "source", *download, name)
        except subprocess.CalledProcessError:
            for part in folder.glob(f"{name}_*"):
                part.unlink()
            apt(folder, "source", *download, f"{name}/{codename()}")
            held_back.append(name)
    return held_back


def unpack(names: list[str], architecture: str, root: Path, held_back: list[str]) -> bool:
    """Make the folder hold the newest of these packages, and what they depend on. Says whether it changed.

    The source packages of `held_back` come without their security updates.
    """
    state = root.with_name("apt")
    state.mkdir(parents=True, exist_ok=True)
    (state / "preferences").write_text("".join(map(HOLD_BACK.format, held_back)))
    install = ["install", "--yes", "--no-install-recommends", *names]
    apt(state, architecture, "update", "--error-on=any")
    wanted = sorted(line for line in apt(state, architecture, "--simulate", *install).splitlines() if "Inst " in line)
    record = root / "packages.json"
    if record.exists() and json.loads(record.read_text())["wanted"] == wanted:
        return False

    shutil.rmtree(root, ignore_errors=True)
    shutil.rmtree(state / "archives")
    apt(state, architecture, "--download-only", *install)
    owners = {}
    for archive in sorted(state.glob("archives/*.deb")):
        fields = output("dpkg-deb", "--show", f"--showformat={FIELDS}", archive).split()
        for name in output("dpkg-deb", "--vextract", archive, root).splitlines():
            path = root / name
            owners[str(path.relative_to(root))] = fields
            if path.is_symlink() and (target := path.readlink()).is_absolute():
                path.unlink()
                path.symlink_to(os.path.relpath(root / target.relative_to("/"), path.parent))
    record.write_text(json.dumps({"wanted": wanted, "owners": owners}))
    return True


def installed_owners(files: Iterable[Path]) -> set[Package]:
    """The installed packages that hold these files. A file of no package is an error."""
    names = {line.partition(": ")[0] for line in output("dpkg-query", "--search", *files).splitlines()}
    rows = output("dpkg-query", "--show", f"--showformat={FIELDS}\n", *names).splitlines()
    return {Package(name, source, version, Path("/")) for name, source, version in map(str.split, rows)}


def unpacked_owners(files: Iterable[Path], root: Path) -> set[Package]:
    owners = json.loads((root / "packages.json").read_text())["owners"]
    rows = [owners[str(file.relative_to(root))] for file in files]
    return {Package(name, source, version, root) for name, source, version in rows}
