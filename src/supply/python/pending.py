"""Lets packages be tried beside the user's Python (3.6 or later), without changing its environment.

pending.py prepare FOLDER KEY pip|uv         Makes a scratch environment on top of this one, or reuses it
pending.py finish FOLDER                     Marks a scratch environment as complete
pending.py changes LAYER...                  Prints what installing the layers' packages would replace and break
pending.py preview WHERE LAYER... -- SCRIPT ARGUMENT...   Under `python -S`: runs a script as if they were installed

A layer is a folder that is laid out as site-packages is: an unpacked wheel, or that of a scratch environment. Earlier
layers hide later ones.
"""

import contextlib
import glob
import importlib
import itertools
import json
import os
import runpy
import shutil
import site
import sys
import sysconfig
from typing import Any, Dict, Iterable, List, NamedTuple, Sequence, Set, Tuple

from installed import canonical, encoded, header, metadata_folders, read_lines, recorded_files

# In a scratch environment: the file that leads to the user's packages, and the mark of a copy of their metadata.
LINK_TO_USER = "zz-torchmake.pth"
COPY_MARK = "torchmake-copy"
# In the environment that is being changed: where the old files wait until the installer has succeeded.
UNDO_FOLDER = ".torchmake-undo"


class Package(NamedTuple):
    name: str
    version: str
    metadata: str

    @property
    def site(self) -> str:
        return os.path.dirname(self.metadata)


def by_name(folders: Iterable[str]) -> Dict[str, Package]:
    packages: Dict[str, Package] = {}
    for folder in folders:
        name = canonical(header(folder, "Name"))
        packages.setdefault(name, Package(name, header(folder, "Version"), folder))
    packages.pop("", None)
    return packages


def below(folder: str, pattern: str) -> List[str]:
    return sorted(glob.glob(os.path.join(glob.escape(folder), pattern)))


def packages_in(folders: Iterable[str]) -> Dict[str, Package]:
    return by_name(metadata for folder in folders for metadata in below(folder, "*.*-info"))


def changeable_sites() -> List[str]:
    """The folders that an installer may change. It installs into the first: the environment's own or, if that is
    read-only, the user's. In a virtual environment, it removes nothing from other folders."""

    target = existing = sysconfig.get_path("platlib")
    while not os.path.exists(existing):
        existing = os.path.dirname(existing)
    if not os.access(existing, os.W_OK) and site.ENABLE_USER_SITE:
        target = site.getusersitepackages()
    others = [sysconfig.get_path("purelib")]
    if sys.prefix == sys.base_prefix:
        others += [*site.getsitepackages(), site.getusersitepackages()]
    usable = [target, *(folder for folder in others if os.access(folder, os.W_OK))]
    return list({os.path.realpath(folder): None for folder in usable})


def owned_paths(package: Package) -> List[str]:
    """Its files, relative to its site. Installers older than RECORD list only its top-level names."""
    names = read_lines(os.path.join(package.metadata, "top_level.txt"))
    guessed = [path for name in names for pattern in (name, name + ".*") for path in below(package.site, pattern)]
    files = recorded_files(package.metadata) or [os.path.basename(path) for path in guessed]
    return [path for path in map(os.path.normpath, [os.path.basename(package.metadata), *files]) if path != "."]


def scratch_site(folder: str) -> str:
    return below(folder, "lib/*/site-packages")[0]


def prepare(folder: str, key: str, installer: str) -> Dict[str, Any]:
    """A complete environment is reused while the request and the user's packages are the same, so builds resume."""
    import venv

    key = json.dumps([key, sys.executable, list(metadata_folders())])
    is_reusable = read_lines(os.path.join(folder, "key")) == [key] and os.path.isdir(os.path.join(folder, "programs"))
    if not is_reusable:
        venv.EnvBuilder(clear=True, symlinks=True).create(folder)
        with open(os.path.join(folder, "key"), "w", encoding="ascii") as file:
            file.write(key)
        os.symlink(os.path.join(sys.prefix, "pip.conf"), os.path.join(folder, "pip.conf"))
        with open(os.path.join(scratch_site(folder), LINK_TO_USER), "w", encoding="ascii") as file:
            file.write(f"import site; list(map(site.addsitedir, {list(filter(os.path.isdir, sys.path))!a}))\n")
        # uv looks for installed packages only in the environment's own folder.
        earlier_layers = [each for each in sys.path if os.path.isfile(os.path.join(each, LINK_TO_USER))]
        for package in packages_in(earlier_layers + changeable_sites()).values() if installer == "uv" else []:
            copy_metadata(package, scratch_site(folder))
    return {"site": encoded(scratch_site(folder)), "complete": is_reusable}


def copy_metadata(package: Package, folder: str) -> None:
    copy = os.path.join(folder, os.path.basename(package.metadata))
    shutil.copytree(package.metadata, copy)
    # An uninstall of the copy must remove nothing else.
    for name in (COPY_MARK, "RECORD", "installed-files.txt", "top_level.txt"):
        open(os.path.join(copy, name), "w").close()


def finish(folder: str) -> bool:
    """programs/ is for PATH, on which bin/ would hide the user's Python."""
    for mark in below(scratch_site(folder), "*/" + COPY_MARK):
        shutil.rmtree(os.path.dirname(mark))
    draft = os.path.join(folder, "programs.draft")
    os.mkdir(draft)
    for package in packages_in([scratch_site(folder)]).values():
        for path in owned_paths(package):
            program = os.path.normpath(os.path.join(package.site, path))
            if os.path.dirname(program) == os.path.join(folder, "bin"):
                with contextlib.suppress(FileExistsError):
                    os.symlink(program, os.path.join(draft, os.path.basename(program)))
    os.rename(draft, os.path.join(folder, "programs"))
    return True


def broken_by(new: Package, others: Iterable[Package]) -> List[str]:
    """Each of the other packages that does not accept the new version, with what it asks for."""
    import index

    index.find_pip()
    broken = []
    for other in others:
        lines = [line for line in read_lines(os.path.join(other.metadata, "METADATA")) if new.name in canonical(line)]
        needs = [index.parse(line.partition(":")[2]) for line in lines if line.startswith("Requires-Dist:")]
        for need in filter(None, needs):
            is_about_it = canonical(need.name) == new.name and index.applies(need, "")
            if is_about_it and not need.specifier.contains(new.version, prereleases=True):
                broken.append(f"{other.name} {other.version}, which needs {need.name}{need.specifier}")
    return broken


def changes(*layers: str) -> List[Dict[str, Any]]:
    new, installed = packages_in(layers), by_name(metadata_folders())
    staying = [package for name, package in installed.items() if name not in new]
    listed: List[Dict[str, Any]] = []
    for name, package in new.items():
        old = installed[name].version if name in installed else ""
        listed.append({"name": name, "old": old, "new": package.version, "breaks": []})
        with contextlib.suppress(SystemExit):  # Without any pip, requirements cannot be read.
            listed[-1]["breaks"] = broken_by(package, staying) if old not in ("", package.version) else []
    return listed


def link_into(view: str, folder: str, hidden: Set[Tuple[str, ...]]) -> None:
    """Adds to the view a link to each entry of the folder that the view lacks, apart from the hidden paths."""
    hidden_below: Dict[str, Set[Tuple[str, ...]]] = {}
    for path in hidden:
        hidden_below.setdefault(path[0], set()).add(path[1:])
    for name in os.listdir(folder) if os.path.isdir(folder) else []:
        source, link = os.path.join(folder, name), os.path.join(view, name)
        inner = hidden_below.get(name, set())
        if () in inner or name in (LINK_TO_USER, UNDO_FOLDER) or (name == "__pycache__" and hidden):
            continue
        if not os.path.lexists(link) and not inner:
            os.symlink(source, link)
        elif os.path.isdir(source) and (os.path.isdir(link) or not os.path.lexists(link)):
            if os.path.islink(link):  # Two layers share this folder, and nothing may be written into either.
                earlier = os.readlink(link)
                os.remove(link)
                os.mkdir(link)
                link_into(link, earlier, set())
            os.makedirs(link, exist_ok=True)
            link_into(link, source, inner)
            if not os.listdir(link):
                os.rmdir(link)


def preview(where: str, layers: Sequence[str], command: Sequence[str]) -> None:
    """The first layer, a wheel, gets links to all else, and stands in for site-packages while Python starts up.

    So the old version's files are out of sight, .pth files count, and a library finds its neighbours by relative paths.
    `where` is "first" for a wheel that will not be installed here, and which nothing may therefore hide.
    """
    view = layers[0]
    for data in below(view, "*.data/p*lib"):
        link_into(view, data, set())
    start_path, add_folder = list(sys.path), site.addsitedir
    # A first start-up, which reads no .pth file, tells which folders this Python uses.
    site.addsitedir = lambda *_: None
    site.main()
    # If sysconfig was imported before that, it holds the folders of the base Python, not those of its environment.
    importlib.reload(sysconfig)
    names = set(packages_in([view]))
    views, old_sources = {}, []
    target, *other_sites = changeable_sites()
    for number, folder in enumerate([*layers[1:], target, *other_sites]):
        packages = packages_in([folder])
        replaced = [packages[name] for name in names & set(packages)]
        hidden = {tuple(path.split(os.sep)) for package in replaced for path in owned_paths(package)}
        if folder not in other_sites or hidden:
            views[folder] = f"{view}.{number}" if folder in other_sites else view
            os.makedirs(views[folder], exist_ok=True)
            link_into(views[folder], folder, hidden)
        links = [link for link in below(folder, "*.egg-link") if canonical(os.path.basename(link)[:-9]) in names]
        old_sources += [line for link in links for line in read_lines(link)[:1]]
        names |= set(packages) if folder in layers else set()

    def add_view(folder: str, known: Any = None) -> None:
        add_folder(views.get(os.path.realpath(folder), folder), known)

    site.addsitedir = add_view  # type: ignore[assignment]
    sys.path[:] = start_path
    if not os.path.isdir(target):
        add_folder(view)
    site.main()
    site.addsitedir = add_folder
    if view not in sys.path:  # This Python's own start-up has led past the substitute.
        sys.path[len(start_path) : len(start_path)] = [view]
        add_folder(view)
    sys.path[:] = [folder for folder in sys.path if folder not in old_sources]
    if where == "first":
        sys.path.insert(0, view)
    sys.path.insert(0, os.path.dirname(command[0]))
    sys.argv = list(command)
    runpy.run_path(command[0], run_name="__main__")


def split_at_dashes(arguments: Iterable[str]) -> List[List[str]]:
    return [list(words) for is_mark, words in itertools.groupby(arguments, "--".__eq__) if not is_mark]


def main(mode: str, *arguments: str) -> None:
    # Python has put this script's folder first, and it is no part of the environment.
    own_folder = sys.path.pop(0)
    layers, *commands = split_at_dashes(arguments)
    if mode == "preview":
        preview(layers[0], layers[1:], commands[0])
    elif mode == "prepare":
        print(json.dumps(prepare(*arguments)))
    elif mode == "finish":
        print(json.dumps(finish(*arguments)))
    else:
        sys.path.append(own_folder)
        print(json.dumps(changes(*layers)))


if __name__ == "__main__":
    main(*sys.argv[1:])
