"""Lists the installed packages and their compiled files, as JSON, in the user's Python (3.6 or later).

    installed.py [NAME]

It imports none of them.
"""

import glob
import importlib.machinery
import importlib.util
import json
import os
import pkgutil
import re
import site
import sys
import sysconfig
from typing import Any, Dict, Iterator, List
from urllib.parse import quote


def encoded(path: str) -> str:
    return quote(os.fsencode(path))


def read_lines(path: str) -> List[str]:
    if not os.path.isfile(path):
        return []
    with open(path, encoding="utf-8", errors="replace") as file:
        return file.read().splitlines()


def recorded_files(metadata: str) -> List[str]:
    return [line.rsplit(",", 2)[0].strip('"') for line in read_lines(os.path.join(metadata, "RECORD"))]


def files_of(spec: Any) -> Iterator[str]:
    yield spec.origin or ""
    for location in spec.submodule_search_locations or []:
        if os.path.isdir(location):
            yield from glob.glob(os.path.join(glob.escape(location), "**", "*.so"), recursive=True)
            continue
        # meson-python's locations are not real folders, and only its import finder can list them.
        for _, name, _ in pkgutil.iter_modules([location], spec.name + "."):
            finders = [each for each in sys.meta_path if hasattr(each, "find_spec")]
            inner = next(filter(None, (each.find_spec(name, [location]) for each in finders)), None)
            yield from files_of(inner) if inner else []


def modules_below(name: str) -> List[str]:
    """For an editable install, whose record does not list them. Those of other Pythons may lie there too."""
    spec = importlib.util.find_spec(name)
    files = files_of(spec) if spec else []
    own_suffix = importlib.machinery.EXTENSION_SUFFIXES[0]
    return [file for file in files if file.endswith(own_suffix) or (file.endswith(".so") and ".cpython-" not in file)]


def metadata_folders() -> Iterator[str]:
    for folder in filter(os.path.isdir, sys.path):
        for pattern in ("*.dist-info", "*.egg-info", "EGG-INFO"):
            yield from filter(os.path.isdir, sorted(glob.glob(os.path.join(glob.escape(folder), pattern))))


def header(folder: str, field: str) -> str:
    for name in ("METADATA", "PKG-INFO"):
        for line in read_lines(os.path.join(folder, name)):
            if line.startswith(field + ":"):
                return line.partition(":")[2].strip()
    return ""


def is_loadable(path: str) -> bool:
    """Modules of other Pythons may lie beside this one's."""
    if ".cpython-" in os.path.basename(path):
        return path.endswith(importlib.machinery.EXTENSION_SUFFIXES[0])
    return re.search(r"\.so(\.\d+)*$", path) is not None


def compiled_files(folder: str, name: str) -> List[str]:
    recorded = recorded_files(folder)
    files = [os.path.join(os.path.dirname(folder), file) for file in recorded if ".so" in file and is_loadable(file)]
    is_editable = any(file.endswith(".pth") for file in recorded)
    if files or (recorded and not is_editable):
        return files
    names = read_lines(os.path.join(folder, "top_level.txt")) or [name.replace("-", "_")]
    try:
        return [file for each in names if each.isidentifier() for file in modules_below(each)]
    except (ImportError, OSError, ValueError):  # One broken editable install must not hide the other packages.
        return []


def own_folders() -> List[str]:
    """Where this environment's packages have their metadata. It may also see the packages of another environment."""
    sites = [sysconfig.get_paths()[kind] for kind in ("purelib", "platlib")]
    is_venv = hasattr(sys, "real_prefix") or sys.base_prefix != sys.prefix
    if not is_venv:
        sites += site.getsitepackages()
    if not is_venv and not os.path.isdir(os.path.join(sys.prefix, "conda-meta")):
        sites.append(site.getusersitepackages())
    # `setup.py develop` leaves the metadata in the source folder, and an egg has it inside.
    links = [link for each in sites for link in glob.glob(os.path.join(glob.escape(each), "*.egg-link"))]
    sources = [os.path.join(os.path.dirname(link), line) for link in links for line in read_lines(link)[:1]]
    eggs = [egg for each in sites for egg in glob.glob(os.path.join(glob.escape(each), "*.egg"))]
    return [os.path.realpath(each) for each in sites + sources + eggs]


def canonical(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def main(only_name: str = "") -> None:
    del sys.path[0]
    packages: Dict[str, Dict[str, Any]] = {}
    own = own_folders()
    for folder in metadata_folders():
        name = canonical(header(folder, "Name"))
        # A package that comes earlier on sys.path hides later packages of the same name.
        if name and name not in packages and canonical(only_name) in ("", name):
            packages[name] = {
                "name": name,
                "version": header(folder, "Version"),
                "metadata": encoded(folder),
                "own": os.path.realpath(os.path.dirname(folder)) in own,
                "files": list(map(encoded, compiled_files(folder, name))),
            }
    print(json.dumps(list(packages.values())))


if __name__ == "__main__":
    main(*sys.argv[1:])
