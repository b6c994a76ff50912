"""Calls a project's build backend in the user's Python (3.6 or later), without pip and without isolation.

    backend.py needs BACKEND [PATH...]
    backend.py wheel|editable STATE BACKEND [PATH...]

`needs` prints the packages that are missing. The others leave a wheel in STATE/wheel.
"""

import email
import glob
import importlib
import importlib.abc
import importlib.machinery
import importlib.util
import json
import os
import pathlib
import re
import runpy
import shutil
import subprocess
import sys
import tempfile
import zipfile
from types import ModuleType
from typing import Any, Callable, List, NamedTuple, Optional, Sequence, Tuple


class AfterImport(importlib.abc.MetaPathFinder):
    """Amends a module once it is imported. Importing torch ourselves would come before setup.py's own settings."""

    def __init__(self, name: str, amend: Callable[[Any], None]) -> None:
        self.name = name
        self.amend = amend

    def find_spec(
        self, name: str, path: Optional[Sequence[str]], target: Optional[ModuleType] = None
    ) -> Optional[importlib.machinery.ModuleSpec]:
        if name != self.name:
            return None
        sys.meta_path.remove(self)
        spec: Any = importlib.util.find_spec(name)
        if spec is not None:
            execute = spec.loader.exec_module

            def execute_and_amend(module: ModuleType) -> None:
                execute(module)
                if module.__name__ == self.name:
                    self.amend(module)

            spec.loader.exec_module = execute_and_amend
        return spec  # type: ignore[no-any-return]


def anchor_includes(extension: Any) -> None:
    """Ninja compiles from another folder than the one that relative include paths are meant for."""

    def anchored(flags: List[str]) -> List[str]:
        result = []
        for previous, flag in zip(["", *flags], flags):
            if previous in ("-I", "-isystem", "-include") and os.path.exists(flag):
                flag = os.path.abspath(flag)
            elif flag.startswith("-I") and os.path.isdir(flag[2:]):
                flag = "-I" + os.path.abspath(flag[2:])
            result.append(flag)
        return result

    extension.include_dirs = [os.path.abspath(folder) for folder in extension.include_dirs]
    flags = extension.extra_compile_args
    if isinstance(flags, dict):
        extension.extra_compile_args = {tool: anchored(each) for tool, each in flags.items()}
    else:
        extension.extra_compile_args = anchored(flags)


Target = NamedTuple("Target", [("kind", str), ("major", int), ("minor", int), ("suffix", str)])
ARCH_OPTIONS = ("-gencode", "--generate-code", "-arch", "--gpu-architecture")


def own_targets(flags: List[str]) -> Tuple[List[str], List[Tuple[str, Target]]]:
    """Splits nvcc's flags into the rest, and each target with the virtual architecture that it is compiled from.

    A list in a form that is not understood, such as -arch=native, counts among the rest.
    """
    rest, targets = [], []
    words = iter(flags)
    for word in words:
        option, *joined = re.split(r"[= ]+", word.strip(), maxsplit=1)
        if option not in ARCH_OPTIONS:
            if option in ("-code", "--gpu-code"):
                return flags, []
            rest.append(word)
            continue
        value = joined[0] if joined else next(words, "")
        real = re.fullmatch(r"(sm|compute)_(\w+)", value)
        if real:  # Short for its machine code, if it names any, and its PTX.
            value = "arch=compute_{0},code={1},compute_{0}".format(real.group(2), value)
        parts = re.fullmatch(r"arch=(compute_\w+),code=(.+)", value)
        codes = re.findall(r"([a-z]+)_(\d+)(\d)([af]?)\b", parts.group(2)) if parts else []
        if not parts or not codes or any(code[0] == "lto" for code in codes):
            return flags, []
        targets += [(parts.group(1), Target(kind, int(a), int(b), suffix)) for kind, a, b, suffix in codes]
    return rest, sorted(set(targets))


def serving(targets: List[Target], gpu: Target) -> List[Target]:
    """The nearest machine code; and the nearest PTX, where there is no such code or PTX was asked for."""
    names = ["{}_{}{}{}".format(*each) for each in [gpu, *targets]]
    running = subprocess.check_output([os.environ["TORCHMAKE_PROGRAM"], "--runs-on", *names]).decode().split()

    def nearest(kind: str) -> List[Target]:
        fitting = [each for each, name in zip(targets, names[1:]) if each.kind == kind and name in running]
        return [each for each in fitting if each[1:3] == max(other[1:3] for other in fitting)]

    return nearest("sm") + (nearest("compute") if gpu.kind == "compute" or not nearest("sm") else [])


def narrow_archs(extensions: List[Any], may_add: bool) -> None:
    """torch ignores TORCH_CUDA_ARCH_LIST for a module with a list of its own, and nvcc pays for each entry."""
    asked = re.findall(r"(\d+)\.(\d)([af]?)(\+PTX)?", os.environ.get("TORCH_CUDA_ARCH_LIST", ""))
    gpus = [Target("compute" if ptx else "sm", int(a), int(b), suffix) for a, b, suffix, ptx in asked]
    modules = [each for each in extensions if any(str(name).endswith(".cu") for name in each.sources)]
    flags = [each.extra_compile_args if isinstance(each.extra_compile_args, dict) else {} for each in modules]
    lists = [own_targets(list(each.get("nvcc", []))) for each in flags]
    listed = [target for _, targets in lists for _, target in targets]
    # A module for one design of GPU, beside others, is as the project means it.
    unserved = [gpu for gpu in gpus if listed and all(targets for _, targets in lists) and not serving(listed, gpu)]
    if unserved and not may_add:
        sys.exit(
            "error: the build script compiles for {} alone, and none of that runs on {}".format(
                *(";".join(sorted({"{1}.{2}{3}".format(*each) for each in group})) for group in (listed, unserved))
            )
        )
    for module, (rest, targets) in zip(modules, lists):
        wanted = {each for gpu in gpus for each in serving([target for _, target in targets], gpu)}
        kept = [(virtual, target) for virtual, target in targets if target in wanted]
        kept += [("compute_{1}{2}{3}".format(*gpu), gpu._replace(kind="sm")) for gpu in unserved]
        if targets and kept:
            codes = ["-gencode=arch={},code={}_{}{}{}".format(virtual, *target) for virtual, target in kept]
            print("torchmake: {} is compiled with {}".format(module.name, " ".join(codes)))
            module.extra_compile_args = dict(module.extra_compile_args, nvcc=rest + codes)


def keep_arch_flags(cpp_extension: Any) -> None:
    """torch leaves TORCH_CUDA_ARCH_LIST out if any flag holds "arch", as -march=native and -I/home/research do."""
    choose = getattr(cpp_extension, "_get_cuda_arch_flags", None)

    def arch_flags(cflags: Optional[List[str]] = None) -> Any:
        own = [flag for flag in cflags or [] if re.search(r"(^|\s)(-arch|--gpu-architecture)\b|arch=compute_", flag)]
        return choose(own) if choose else []

    cpp_extension._get_cuda_arch_flags = arch_flags


def build_with_ninja(cpp_extension: Any, state: str) -> None:
    """Has every module compiled by Ninja, which alone notices changed headers and flags, in a folder that lasts."""
    keep_arch_flags(cpp_extension)
    command = cpp_extension.BuildExtension
    build_all, build_one = command.build_extensions, command.build_extension

    def build_extensions(self: Any) -> None:
        with open(os.path.join(state, "sources.txt"), "wb") as listing:
            listing.writelines(os.fsencode(name) + b"\n" for each in self.extensions for name in each.sources)
        if "TORCHMAKE_OWN_ARCHS" in os.environ:
            narrow_archs(self.extensions, may_add=os.environ["TORCHMAKE_OWN_ARCHS"] == "narrow-or-add")
        self.use_ninja = True
        # Otherwise setuptools trusts a module's time stamp, even that of one which a kill left half written.
        self.force = self.compiler.force = True
        self.parallel = None
        build_all(self)

    def build_extension(self: Any, extension: Any) -> None:
        anchor_includes(extension)
        # A folder each, or modules that share a source file recompile it in turn on every build.
        shared, self.build_temp = self.build_temp, os.path.join(state, "objects", extension.name, "root")
        try:
            build_one(self, extension)
        finally:
            self.build_temp = shared

    command.build_extensions, command.build_extension = build_extensions, build_extension


def load_backend(name: str) -> Any:
    module, _, attribute = name.partition(":")
    backend = importlib.import_module(module)
    if attribute == "__legacy__" and not hasattr(backend, attribute):  # setuptools before 40.8
        sys.path.insert(0, os.getcwd())
        return backend
    for part in filter(None, attribute.split(".")):
        backend = getattr(backend, part)
    return backend


# Where the package is not named as its module is.
BACKEND_PACKAGES = {"mesonpy": "meson-python", "pdm": "pdm-backend", "poetry": "poetry-core"}


def develop_into_wheel(wheels: str) -> None:
    """setuptools before 64 makes no editable wheel. This one is packed from a scratch `develop`."""
    with tempfile.TemporaryDirectory() as site:
        os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [os.environ.get("PYTHONPATH"), site]))
        sys.argv = ["setup.py", "develop", "--no-deps", "--install-dir", site, "--exclude-scripts"]
        sys.path.insert(0, os.getcwd())
        runpy.run_path(os.path.abspath("setup.py"), run_name="__main__")
        (link,) = pathlib.Path(site).glob("*.egg-link")
        source = pathlib.Path(os.fsdecode(link.read_bytes().splitlines()[0]))
    name = link.stem.replace("-", "_")
    metadata = source / f"{name}.egg-info"
    version = email.message_from_bytes((metadata / "PKG-INFO").read_bytes())["Version"]
    info = f"{name}-{version}.dist-info/"
    kept = [file for file in metadata.iterdir() if file.name in ("entry_points.txt", "top_level.txt")]
    files = {info + file.name: file.read_bytes() for file in kept}
    files[info + "METADATA"] = (metadata / "PKG-INFO").read_bytes()
    files[info + "WHEEL"] = b"Wheel-Version: 1.0\nRoot-Is-Purelib: false\nTag: py3-none-any\n"
    files[f"__editable__.{name}.pth"] = os.fsencode(source) + b"\n"
    files[info + "RECORD"] = "".join(f"{path},,\n" for path in [*files, info + "RECORD"]).encode()
    with zipfile.ZipFile(os.path.join(wheels, f"{name}-{version}-py3-none-any.whl"), "w") as wheel:
        for path, contents in files.items():
            wheel.writestr(path, contents)


def is_installed(module: str) -> bool:
    """Any folder counts as a namespace package, such as the setuptools/ of Debian 13's pkg_resources: look below it."""
    parts = module.split(".")
    for count in range(1, len(parts) + 1):
        spec = importlib.util.find_spec(".".join(parts[:count]))
        if spec is None or spec.origin not in (None, "namespace"):
            return spec is not None
    return False


def missing_packages(backend: str) -> List[str]:
    """Runs nothing of the project's, so that a dry run may ask too."""
    module = backend.partition(":")[0]
    package = module.partition(".")[0]
    if not is_installed(module):
        return [BACKEND_PACKAGES.get(package, package.replace("_", "-"))]
    # setuptools has made wheels by itself since 70.1.
    if package != "setuptools" or is_installed("wheel") or importlib.util.find_spec("setuptools.command.bdist_wheel"):
        return []
    return ["wheel"]


def build(mode: str, state: str, backend_name: str) -> None:
    # setuptools packs whatever it finds in these, also the modules of an earlier configuration.
    for staging in glob.glob("build/lib.linux-*") + glob.glob("build/bdist.linux-*"):
        shutil.rmtree(staging)
    sys.meta_path.insert(0, AfterImport("torch.utils.cpp_extension", lambda module: build_with_ninja(module, state)))
    backend = load_backend(backend_name)
    wheels = os.path.join(state, "wheel")
    if mode == "wheel":
        backend.build_wheel(wheels)
    elif hasattr(backend, "build_editable"):
        backend.build_editable(wheels)
    else:
        develop_into_wheel(wheels)


def main(mode: str, *arguments: str) -> None:
    if mode == "needs":
        sys.path[:1] = arguments[1:]
        print(json.dumps(missing_packages(arguments[0])))
    else:
        sys.path[:1] = arguments[2:]
        build(mode, *arguments[:2])


if __name__ == "__main__":
    main(*sys.argv[1:])
