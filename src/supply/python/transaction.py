"""Installs packages into the user's Python (3.6 or later), all or nothing.

    transaction.py LAYER... -- COMMAND... [-- COMMAND...]

The layers hold the packages as they were tried (see pending.py), and the commands are the installer's. A command may
start with NAME=VALUE words, as in a shell. pip leaves half of its work behind when it fails, so whatever it may touch
is first saved, as hard links, and put back after a failure.
"""

import contextlib
import fcntl
import itertools
import os
import re
import shutil
import signal
import subprocess
import sys
import sysconfig
from typing import Dict, Iterable, Iterator, List, Set

from installed import read_lines
from pending import UNDO_FOLDER, Package, below, changeable_sites, owned_paths, packages_in, split_at_dashes

PROVENANCE_FILE = "torchmake.json"


def scripts_folder(site: str) -> str:
    is_own = os.path.realpath(sysconfig.get_path("platlib")) == site
    return sysconfig.get_path("scripts") if is_own else os.path.normpath(os.path.join(site, "../../../bin"))


def touched_paths(package: Package, site: str) -> Iterator[str]:
    """What installing or removing the package changes: whole entries of the site, and single files outside it."""
    scripts = scripts_folder(site)
    folders = {"scripts": scripts, "data": os.path.dirname(scripts)}
    for path in owned_paths(package):
        first, *rest = path.split(os.sep)
        if first in ("..", ""):
            outside = os.path.normpath(os.path.join(site, path))
            yield from [] if os.path.isdir(outside) else [outside]
        elif not first.endswith(".data") or len(rest) < 2:
            yield os.path.join(site, first)
        elif rest[0] in folders:
            yield os.path.join(folders[rest[0]], *rest[1:])
        else:
            yield os.path.join(site, rest[1])
    entry_points = "\n".join(read_lines(os.path.join(package.metadata, "entry_points.txt")))
    for section in re.findall(r"(?ms)^\[(?:console|gui)_scripts\](.*?)(?=^\[|\Z)", entry_points):
        yield from (os.path.join(scripts, name) for name in re.findall(r"(?m)^\s*([\w.-]+)\s*=", section))


def link_or_copy(source: str, target: str) -> None:
    """Installers replace a package's files and never write into them, so a link keeps the old contents."""
    try:
        os.link(source, target)
    except OSError:
        shutil.copy2(source, target)


class Undo:
    """The state of some paths before the installer ran."""

    def __init__(self, sites: List[str], paths: Iterable[str]) -> None:
        self.folder = os.path.join(sites[0], UNDO_FOLDER)
        self.sites = sites
        self.paths = sorted(set(paths))
        self.saved: Dict[str, str] = {}
        self.stashes_before = self.stashes()

    def stashes(self) -> Set[str]:
        """pip moves an old package aside, under a name that starts with a tilde."""
        return {path for site in self.sites for path in below(site, "~*")}

    def save(self) -> None:
        self.discard()  # Only a power cut or a kill of this very process leaves one behind.
        os.mkdir(self.folder)
        for number, path in enumerate(filter(os.path.lexists, self.paths)):
            self.saved[path] = os.path.join(self.folder, str(number))
            if os.path.isdir(path) and not os.path.islink(path):
                shutil.copytree(path, self.saved[path], symlinks=True, copy_function=link_or_copy)
            else:
                shutil.copy2(path, self.saved[path], follow_symlinks=False)

    def restore(self) -> None:
        for path in [*self.paths, *self.stashes() - self.stashes_before]:
            if os.path.isdir(path) and not os.path.islink(path):
                shutil.rmtree(path)
            elif os.path.lexists(path):
                os.remove(path)
            if path in self.saved:
                os.makedirs(os.path.dirname(path), exist_ok=True)
                shutil.move(self.saved[path], path)

    def discard(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)


def carry_provenance(tried: Package, installed: Package) -> None:
    source = os.path.join(tried.metadata, PROVENANCE_FILE)
    if os.path.isfile(source):
        shutil.copy(source, installed.metadata)
        with open(os.path.join(installed.metadata, "RECORD"), "ab") as record:
            record.write(os.fsencode(f"{os.path.basename(installed.metadata)}/{PROVENANCE_FILE},,\n"))


def install(commands: List[List[str]], tried: Dict[str, Package], sites: List[str]) -> None:
    for command in commands:
        settings = list(itertools.takewhile(re.compile(r"[A-Z_]+=").match, command))
        environment = {**os.environ, **dict(setting.split("=", 1) for setting in settings)}
        if subprocess.call(command[len(settings) :], env=environment) != 0:
            sys.exit(1)
    present = [packages_in([site]) for site in sites]
    for name, package in tried.items():
        same = [each[name] for each in present if name in each and each[name].version == package.version]
        if not same:
            sys.exit(f"ERROR: {name} {package.version} was tried, but the installer did not put it into {sites[0]}")
        carry_provenance(package, same[0])


def main(*arguments: str) -> None:
    layers, *commands = split_at_dashes(arguments)
    sites = changeable_sites()
    os.makedirs(sites[0], exist_ok=True)
    with contextlib.suppress(OSError):  # Some network file systems have no locks.
        fcntl.flock(os.open(sites[0], os.O_RDONLY), fcntl.LOCK_EX)
    tried = packages_in(layers)
    paths = []
    for site in sites:
        old = [package for name, package in packages_in([site]).items() if name in tried]
        paths += [path for package in [*old, *tried.values()] for path in touched_paths(package, site)]
        paths += [os.path.join(site, "__pycache__"), os.path.join(site, "easy-install.pth"), *below(site, "*.egg-link")]
    undo = Undo(sites, paths)
    # A cluster's scheduler sends this to every process of a job, a little before it kills them.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit("ERROR: the installation was stopped"))
    try:
        undo.save()
    except BaseException:
        undo.discard()
        raise
    try:
        install(commands, tried, sites)
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
    except BaseException:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        undo.restore()
        undo.discard()
        raise
    undo.discard()


if __name__ == "__main__":
    main(*sys.argv[1:])
