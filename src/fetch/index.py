"""Uses pip in the user's Python (3.6 or later), or the one that ensurepip keeps, so that their settings apply.

index.py sdist FOLDER NAME PIP_ARGUMENT...   Leaves NAME's sdist in FOLDER, and runs none of it
index.py pip PIP_ARGUMENT...
index.py unmet HELD,... REQUIREMENT...       Prints which are not installed, and the pins that hold torch in place
index.py declared WHEEL|FOLDER               Prints what it says that it needs at run time
"""

import ast
import email
import glob
import importlib
import importlib.util
import json
import os
import re
import runpy
import shutil
import sys
import sysconfig
import tarfile
import zipfile
from typing import Any, Dict, List, Optional


def canonical(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def find_pip() -> None:
    if importlib.util.find_spec("pip") is not None:
        return
    bundled = os.path.join(sysconfig.get_paths()["stdlib"], "ensurepip", "_bundled")
    for folder in filter(None, [sysconfig.get_config_var("WHEEL_PKG_DIR"), bundled]):
        for wheel in glob.glob(os.path.join(glob.escape(folder), "pip-*.whl")):
            sys.path.append(wheel)
            return
    sys.exit("{} has neither pip nor ensurepip".format(sys.executable))


def run_pip(*arguments: str) -> None:
    sys.argv = ["pip", *arguments]
    runpy.run_module("pip", run_name="__main__", alter_sys=True)


def fetch_sdist(folder: str, name: str, *arguments: str) -> None:
    """`pip download` runs an sdist's setup.py for its metadata. So pip is stopped as it opens the checked archive."""

    def is_the_sdist(path: str) -> bool:
        is_named = canonical(os.path.basename(path)).startswith(canonical(name) + "-")
        return is_named and os.path.isfile(path) and not path.endswith((".whl", ".egg"))

    def keeping(open_archive: Any) -> Any:
        def keep(*given: Any, **options: Any) -> Any:
            for argument in given:
                path = getattr(argument, "name", argument)
                if isinstance(path, str) and is_the_sdist(path):
                    shutil.copy(path, folder)
                    os._exit(0)  # pip would report an exception as its own failure.
            return open_archive(*given, **options)

        return keep

    tarfile.open = keeping(tarfile.open)
    zipfile.ZipFile.__init__ = keeping(zipfile.ZipFile.__init__)  # type: ignore[method-assign]
    run_pip("download", "--no-deps", "--no-build-isolation", "--no-binary", ":all:", *arguments)


class Installed:
    """What the environment has, by importlib.metadata or, before Python 3.8, by pkg_resources."""

    def __init__(self) -> None:
        self.is_modern = importlib.util.find_spec("importlib.metadata") is not None
        self.library: Any = importlib.import_module(
            "importlib.metadata" if self.is_modern else "pip._vendor.pkg_resources"
        )

    def find(self, name: str) -> Any:
        try:
            return self.library.distribution(name) if self.is_modern else self.library.get_distribution(name)
        except (ImportError, getattr(self.library, "ResolutionError", ImportError)):
            return None

    def version(self, name: str) -> Optional[str]:
        return getattr(self.find(name), "version", None)

    def requirements(self, name: str) -> List[str]:
        found = self.find(name)
        if found is None:
            return []
        return [str(each) for each in (found.requires if self.is_modern else found.requires()) or []]


def unmet(held: str, *lines: str) -> Dict[str, List[str]]:
    parse: Any = importlib.import_module("pip._vendor.packaging.requirements").Requirement
    installed = Installed()
    result: Dict[str, List[str]] = {"unmet": [], "inapplicable": []}
    for line in lines:
        try:
            requirement = parse(line)
        except ValueError:  # pip will say what is wrong with it.
            result["unmet"].append(line)
            continue
        version = installed.version(requirement.name)
        if requirement.marker and not requirement.marker.evaluate({"extra": ""}):
            result["inapplicable"].append(line)
        elif version is None or not requirement.specifier.contains(version, prereleases=True):
            result["unmet"].append(line)

    # torch breaks just as well when the triton or the NVIDIA libraries that it pins are replaced.
    pinned = [each.name for each in map(parse, installed.requirements("torch")) if "==" in str(each.specifier)]
    versions = {name: installed.version(name) for name in ["torch", *held.split(","), *pinned]}
    result["held"] = ["{}=={}".format(name, version) for name, version in versions.items() if version]
    if not versions["torch"]:  # It was not installed by pip, which must not add one beside it.
        result["held"].append("torch<0")
    return result


def read_text(path: str) -> str:
    with open(path, encoding="utf-8-sig", errors="replace") as file:
        return file.read()


def literal_requirements(script: str) -> List[str]:
    """The plain texts in a list that is given to setup() as install_requires."""
    try:
        keywords = [node for node in ast.walk(ast.parse(script)) if isinstance(node, ast.keyword)]
    except (SyntaxError, ValueError):
        return []
    items = [item for each in keywords if each.arg == "install_requires" for item in getattr(each.value, "elts", [])]
    texts = [ast.literal_eval(item) for item in items if type(item).__name__ in ("Str", "Constant")]
    return [text for text in texts if isinstance(text, str)]


def declared(path: str) -> List[str]:
    def requirements(metadata: str) -> List[str]:
        return [str(each) for each in email.message_from_string(metadata).get_all("Requires-Dist") or []]

    def texts(*patterns: str) -> List[str]:
        return [read_text(name) for each in patterns for name in glob.glob(os.path.join(glob.escape(path), each))]

    if os.path.isfile(path):
        with zipfile.ZipFile(path) as wheel:
            names = [name for name in wheel.namelist() if re.fullmatch(r"[^/]+\.dist-info/METADATA", name)]
            return [each for name in names for each in requirements(wheel.read(name).decode("utf-8", "replace"))]
    found = [each for text in texts("PKG-INFO") for each in requirements(text)]
    if not found and texts("PKG-INFO"):  # Older sdists list them here, above the sections of extras.
        lists = texts("*.egg-info/requires.txt", "src/*.egg-info/requires.txt")
        found = [line for text in lists for line in re.split(r"(?m)^\[", text)[0].splitlines() if line]
    return found or [each for text in texts("setup.py") for each in literal_requirements(text)]


def main(mode: str, *arguments: str) -> None:
    if mode == "declared":
        print(json.dumps(declared(*arguments)))
        return
    find_pip()
    if mode == "sdist":
        fetch_sdist(*arguments)
    elif mode == "pip":
        run_pip(*arguments)
    else:
        print(json.dumps(unmet(*arguments)))


if __name__ == "__main__":
    main(*sys.argv[1:])
