"""Describes the Python that runs this script, and finds its packages without importing them.

The type hints are comments, so that even Python 2 can report its version.
"""

import sys

# With -c the current folder comes first, where a checkout's own torch/ would hide the installed one.
sys.path[:] = [entry for entry in sys.path if entry]

import os  # noqa: E402
import sysconfig  # noqa: E402


def print_fact(key, value, origin):  # type: (str, str, str) -> None
    line = "\t".join(["fact", key, value, origin]) + "\n"
    os.write(1, line if isinstance(line, bytes) else os.fsencode(line))


def environment_kind():  # type: () -> str
    config = os.path.join(sys.prefix, "pyvenv.cfg")
    if os.path.isfile(config):
        with open(config, "rb") as lines:
            return "uv" if any(line.startswith(b"uv =") for line in lines) else "venv"
    if hasattr(sys, "real_prefix"):  # virtualenv before 20
        return "venv"
    return "conda" if os.path.isdir(os.path.join(sys.prefix, "conda-meta")) else "system"


def describe_python():  # type: () -> None
    print_fact("python.version", ".".join(map(str, sys.version_info[:3])), "sys.version_info")
    print_fact("python.path", sys.executable, "sys.executable")
    print_fact("python.prefix", sys.prefix, "sys.prefix")
    kind = environment_kind()
    print_fact("python.environment", kind, sys.prefix)
    paths = sysconfig.get_paths()
    print_fact("python.site", paths["platlib"], "sysconfig")
    for folder in (sysconfig.get_config_var("INCLUDEPY"), paths["include"]):
        if folder and os.path.isfile(os.path.join(folder, "Python.h")):
            print_fact("python.headers", folder, "sysconfig")
    debug = [flag for flag in (sysconfig.get_config_var("CFLAGS") or "").split() if flag.startswith("-g")]
    print_fact("python.debug_flags", " ".join(debug[-1:]), "sysconfig")
    # conda's Python links extensions with conda's own linker.
    link = (sysconfig.get_config_var("LDSHARED") or "").split()
    if "-B" in link[:-1]:
        print_fact("python.linker_folder", link[link.index("-B") + 1], "sysconfig")
    marker = os.path.join(paths["stdlib"], "EXTERNALLY-MANAGED")
    if kind not in ("venv", "uv") and os.path.isfile(marker):
        print_fact("python.managed", "true", marker)


def package_folders(name):  # type: (str) -> list[str]
    """Returns several folders for an editable install that keeps its build outputs apart from its sources."""
    from importlib.util import find_spec

    spec = find_spec(name)
    # What an uninstall leaves behind counts as a namespace package, which has no origin.
    if spec is None or spec.origin in (None, "namespace"):
        return []
    return list(spec.submodule_search_locations or [])


def describe_package(name, key):  # type: (str, str) -> None
    for folder in package_folders(name)[:1]:
        site = os.path.dirname(folder)
        for entry in sorted(os.listdir(site)) if os.path.isdir(site) else []:
            if entry.startswith(name + "-") and entry.endswith("-info"):
                print_fact(key, entry.rsplit(".", 1)[0].split("-")[1], os.path.join(site, entry))


describe_python()
for index, location in enumerate(package_folders("torch")):
    print_fact("torch.folder." + str(index), location, "importlib")
describe_package("pip", "python.pip")
describe_package("setuptools", "setuptools.version")
describe_package("numpy", "numpy.version")
