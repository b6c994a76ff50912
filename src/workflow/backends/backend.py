"""Calls a project's build backend in the user's Python (3.6 or later), without pip and without isolation.

    backend.py needs BACKEND [PATH...]
    backend.py wheel|editable STATE BACKEND [PATH...]

`needs` prints the packages that are missing. The others leave a wheel in STATE/wheel.
"""

import email
import importlib
import importlib.abc
import importlib.machinery
import importlib.util
import json
import os
import pathlib
import re
import runpy
import shlex
import shutil
import subprocess
import sys
import tempfile
import threading
import zipfile
from types import ModuleType
from typing import Any, Callable, Dict, List, NamedTuple, Optional, Sequence, Set, Tuple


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


def anchor_includes(extension: Any, stock_folder: str) -> None:
    """Ninja compiles from another folder than in the stock build, so relative include paths are made absolute.

    A path that means nothing in the stock build's folder was written for the project's folder.
    """

    def anchor(path: str) -> str:
        as_stock = os.path.abspath(os.path.join(stock_folder, path))
        is_for_stock = path.startswith("..") and os.path.exists(as_stock) and not os.path.exists(path)
        return as_stock if is_for_stock else os.path.abspath(path)

    def anchored(flags: List[str]) -> List[str]:
        result = []
        for previous, flag in zip(["", *flags], flags):
            if previous in ("-I", "-isystem", "-include") and os.path.exists(anchor(flag)):
                flag = anchor(flag)
            elif flag.startswith("-I") and flag != "-I" and os.path.isdir(anchor(flag[2:])):
                flag = "-I" + anchor(flag[2:])
            result.append(flag)
        return result

    extension.include_dirs = [anchor(folder) for folder in extension.include_dirs]
    flags = extension.extra_compile_args
    if isinstance(flags, dict):
        extension.extra_compile_args = {tool: anchored(each) for tool, each in flags.items()}
    else:
        extension.extra_compile_args = anchored(flags)


Target = NamedTuple("Target", [("kind", str), ("major", int), ("minor", int), ("suffix", str)])
ARCH_OPTIONS = ("-gencode", "--generate-code", "-arch", "--gpu-architecture")


# One option of nvcc's: the words that spell it, and each target with the virtual architecture that it is compiled from.
Option = NamedTuple("Option", [("words", List[str]), ("targets", List[Tuple[str, Target]])])


def read_options(flags: List[str]) -> List[Option]:
    """The flags may be quoted for a shell. A list in a form that is not understood, as -arch=native, has no targets."""
    options = []
    unchanged = [Option(flags, [])]
    words = iter(flags)
    for word in words:
        option, *joined = re.split(r"[= ]+", re.sub("['\"]", "", word).strip(), maxsplit=1)
        if option in ("-code", "--gpu-code"):
            return unchanged
        if option not in ARCH_OPTIONS:
            options.append(Option([word], []))
            continue
        spelled = [word] if joined else [word, next(words, "")]
        value = joined[0] if joined else re.sub("['\"]", "", spelled[1])
        real = re.fullmatch(r"(sm|compute)_(\w+)", value)
        if real:  # Short for its machine code, if it names any, and its PTX.
            value = "arch=compute_{0},code={1},compute_{0}".format(real.group(2), value)
        parts = re.fullmatch(r"arch=(compute_\w+),code=(.+)", value)
        codes = re.findall(r"([a-z]+)_(\d+)(\d)([af]?)\b", parts.group(2)) if parts else []
        if not parts or not codes or any(code[0] == "lto" for code in codes):
            return unchanged
        targets = {(parts.group(1), Target(kind, int(a), int(b), suffix)) for kind, a, b, suffix in codes}
        options.append(Option(spelled, sorted(targets)))
    return options


def targets_in(flags: List[str]) -> Set[Target]:
    return {target for option in read_options(flags) for _, target in option.targets}


def serving(targets: List[Target], gpu: Target) -> List[Target]:
    """The nearest machine code; and the nearest PTX, where there is no such code or PTX was asked for."""
    names = ["{}_{}{}{}".format(*each) for each in [gpu, *targets]]
    running = subprocess.check_output([os.environ["TORCHMAKE_PROGRAM"], "--runs-on", *names]).decode().split()

    def nearest(kind: str) -> List[Target]:
        fitting = [each for each, name in zip(targets, names[1:]) if each.kind == kind and name in running]
        return [each for each in fitting if each[1:3] == max(other[1:3] for other in fitting)]

    return nearest("sm") + (nearest("compute") if gpu.kind == "compute" or not nearest("sm") else [])


def gencode(virtual: str, target: Target) -> str:
    return "-gencode=arch={},code={}_{}{}{}".format(virtual, *target)


def narrowed(flags: List[str], gpus: List[Target], added: Sequence[Target] = ()) -> List[str]:
    """Leaves out the targets that no GPU needs. An option that is needed whole keeps its spelling and its place."""
    listed = sorted(targets_in(flags))
    wanted = {each for gpu in gpus for each in serving(listed, gpu)} if listed else set()
    # A list for another design of GPU, beside other lists, is as the project means it.
    if not listed or not (wanted or added):
        return flags
    result = []
    for words, targets in read_options(flags):
        kept = [(virtual, target) for virtual, target in targets if target in wanted]
        result += words if kept == targets else [gencode(*each) for each in kept]
    return result + [gencode("compute_{1}{2}{3}".format(*gpu), gpu._replace(kind="sm")) for gpu in added]


class OwnArchs:
    """torch ignores TORCH_CUDA_ARCH_LIST for a module with a list of its own, and nvcc pays for each entry.

    A script may still change such a list for some files while it builds, as FlashAttention-3 does. So the lists are
    narrowed only when the script has finished with them, just before the commands run.
    """

    def __init__(self, extensions: List[Any], may_add: bool, script_writes_commands: bool) -> None:
        asked = re.findall(r"(\d+)\.(\d)([af]?)(\+PTX)?", os.environ.get("TORCH_CUDA_ARCH_LIST", ""))
        self.gpus = [Target("compute" if ptx else "sm", int(a), int(b), suffix) for a, b, suffix, ptx in asked]
        self.may_add = may_add
        self.lists_may_change = script_writes_commands
        self.declared: Dict[str, Set[Target]] = {}
        for each in extensions:
            if any(str(name).endswith(".cu") for name in each.sources):
                flags = each.extra_compile_args if isinstance(each.extra_compile_args, dict) else {}
                self.declared[each.name] = targets_in(list(flags.get("nvcc", [])))
        self.known = dict(self.declared)
        self.to_come = set(self.declared)

    def narrow(self, module: str, lists: List[List[str]]) -> List[List[str]]:
        """Takes the lists of flags with which one module is about to be compiled."""
        self.to_come.discard(module)
        used = {target for flags in lists for target in targets_in(flags)}
        if not self.declared.get(module) or not used:
            return lists
        self.known[module] = used
        self.lists_may_change = self.lists_may_change or used != self.declared[module]
        is_final = all(self.known.values()) and not (self.lists_may_change and self.to_come)
        listed = sorted({target for targets in self.known.values() for target in targets})
        unserved = [gpu for gpu in self.gpus if is_final and not serving(listed, gpu)]
        if unserved and not self.may_add:
            sys.exit(
                "error: the build script compiles for {} alone, and none of that runs on {}".format(
                    *(";".join(sorted({"{1}.{2}{3}".format(*each) for each in group})) for group in (listed, unserved))
                )
            )
        result = [narrowed(flags, self.gpus, unserved) for flags in lists]
        names = sorted({"{}_{}{}{}".format(*target) for flags in result for target in targets_in(flags)})
        print("torchmake: {} is compiled for {}".format(module, " ".join(names)))
        return result

    def narrow_file(self, module: str, path: str) -> None:
        """Each variable of a Ninja file is a list of its own."""
        with open(path, errors="surrogateescape") as file:
            lines = file.read().split("\n")
        lists = [re.findall(r"""(?:'[^']*'|"[^"]*"|\$.|\\.|\S)+""", line) for line in lines]
        for number, flags in enumerate(self.narrow(module, lists)):
            if flags != lists[number]:
                lines[number] = re.split(r"\S", lines[number])[0] + " ".join(flags)
        with open(path, "w", errors="surrogateescape") as file:
            file.write("\n".join(lines))


def keep_arch_flags(cpp_extension: Any) -> None:
    """torch leaves TORCH_CUDA_ARCH_LIST out if any flag holds "arch", as -march=native and -I/home/research do."""
    choose = getattr(cpp_extension, "_get_cuda_arch_flags", None)

    def arch_flags(cflags: Optional[List[str]] = None) -> Any:
        own = [flag for flag in cflags or [] if re.search(r"(^|\s)(-arch|--gpu-architecture)\b|arch=compute_", flag)]
        return choose(own) if choose else []

    cpp_extension._get_cuda_arch_flags = arch_flags


class DeferredCompiles:
    """Collects the commands that distutils would run one after another, and has Ninja run them unchanged.

    Each file so keeps its compiler, its language and its flags, and the launcher gets to see it.
    """

    def __init__(self, folder: str, finish: Callable[[List[List[str]]], List[List[str]]]) -> None:
        self.folder = folder
        self.finish = finish
        self.process = os.getpid()
        self.commands: List[List[str]] = []
        self.setting = os.getcwd(), dict(os.environ)

    def instead_of(self, run: Callable[..., None]) -> Callable[..., None]:
        def defer(command: Sequence[Any], *arguments: Any, **options: Any) -> None:
            words = [os.fsdecode(word) for word in command]
            output = words[words.index("-o") + 1] if "-o" in words[:-1] else ""
            is_compile = "-c" in words and os.path.abspath(output).startswith(os.path.dirname(self.folder) + os.sep)
            is_plain = not arguments and not any(options.values()) and not re.search(r"[\r\n|]", "".join(words))
            if os.getpid() != self.process:
                return run(command, *arguments, **options)
            setting = os.getcwd(), dict(os.environ)
            # Another command may need the objects so far.
            if not (is_compile and is_plain) or setting != self.setting:
                self.run()
            self.setting = setting
            return self.commands.append(words) if is_compile and is_plain else run(command, *arguments, **options)

        return defer

    def run(self) -> None:
        if not self.commands:
            return
        commands, self.commands = self.finish(self.commands), []

        def escaped(path: str) -> str:
            return re.sub(r"([$ :])", r"$\1", path)

        lines = ["builddir = " + escaped(self.folder), "rule compile", "  command = $words"]
        for output, words in {words[words.index("-o") + 1]: words for words in commands}.items():
            source = words[words.index("-o") - 1]
            lines.append("build {}: compile {}".format(escaped(output), escaped(source) * os.path.isfile(source)))
            lines.append("  words = " + " ".join(map(shlex.quote, words)).replace("$", "$$"))
        os.makedirs(self.folder, exist_ok=True)
        manifest = os.path.join(self.folder, "build.ninja")
        with open(manifest, "wb") as file:
            file.write(os.fsencode("\n".join(lines) + "\n"))
        sys.stdout.flush()
        folder, environment = self.setting
        jobs = ["-j", environment["MAX_JOBS"]] if environment.get("MAX_JOBS", "").isdigit() else []
        if subprocess.call(["ninja", "-v", "-f", manifest, *jobs], cwd=folder, env=environment) != 0:
            raise importlib.import_module("distutils.errors").CompileError("command 'ninja' failed")

    def take_over(self, compiler: Any) -> Callable[[], None]:
        """Returns the function that gives the compiler object its own methods back."""
        stock_compile = compiler.compile
        # Later versions of setuptools run a command with `call`, and earlier ones with `spawn`.
        runners = {name: getattr(compiler, name) for name in ("call", "spawn") if hasattr(compiler, name)}

        def compile_files(*arguments: Any, **options: Any) -> Any:
            try:
                vars(compiler).update({name: self.instead_of(run) for name, run in runners.items()})
                objects = stock_compile(*arguments, **options)
            except OSError:
                if not self.commands:
                    raise
                # The script uses each object as soon as it is made, so its commands cannot wait.
                self.commands, objects = [], None
            finally:
                vars(compiler).update(runners)
            self.run()
            return stock_compile(*arguments, **options) if objects is None else objects

        def restore() -> None:
            for name in ("compile", *runners):
                vars(compiler).pop(name, None)
            vars(compiler).update(own)

        own = {name: value for name, value in vars(compiler).items() if name in ("compile", *runners)}
        compiler.compile = compile_files
        return restore


class Build:
    """The changes to setuptools and to torch's BuildExtension."""

    def __init__(self, state: str) -> None:
        self.state = state
        self.staging = os.path.join(state, "staging")
        self.own_archs: Optional[OwnArchs] = None
        self.module = ""  # The module that is being compiled.

    def amend_setuptools(self, _: Any) -> None:
        def command(name: str) -> Any:
            return getattr(importlib.import_module("distutils.command." + name), name)

        self.stage_privately(command("build"), ["build_purelib", "build_platlib", "build_lib", "build_scripts"])
        self.stage_privately(command("bdist"), ["bdist_base"])
        # The objects of setup(libraries=...) would otherwise be kept for as long as their sources look older.
        self.stage_privately(command("build_clib"), ["build_clib", "build_temp"])
        self.keep_objects(command("build_ext"))

    def stage_privately(self, command: Any, folders: List[str]) -> None:
        """setuptools packs whatever it finds in these folders, also the modules of an earlier configuration."""
        finalize = command.finalize_options

        def finalize_options(options: Any) -> None:
            unset = [name for name in folders if getattr(options, name) is None]
            finalize(options)
            for name in unset:
                folder = os.path.join(self.staging, os.path.basename(getattr(options, name)))
                setattr(options, name, os.path.relpath(folder))

        command.finalize_options = finalize_options

    def keep_objects(self, command: Any) -> None:
        """Has Ninja compile every module, in a folder that lasts."""
        build_all, build_one = command.build_extensions, command.build_extension
        lock = threading.RLock()

        def build_extensions(builder: Any) -> None:
            builder.parallel = None  # Ninja runs the compiles side by side.
            build_all(builder)

        def build_extension(builder: Any, extension: Any) -> None:
            with lock:  # A script may build its modules in threads of its own, and they share one compiler object.
                build_alone(builder, extension)

        def build_alone(builder: Any, extension: Any) -> None:
            # Otherwise setuptools trusts a module's time stamp, even that of one which a kill left half written.
            builder.force = builder.compiler.force = True
            self.module, stock_folder = extension.name, builder.build_temp
            if getattr(builder, "use_ninja", False):
                anchor_includes(extension, stock_folder)
            # A folder each, or modules that share a source file recompile it in turn on every build.
            builder.build_temp = os.path.join(self.state, "objects", extension.name, "root")
            restore = DeferredCompiles(builder.build_temp, self.narrow).take_over(builder.compiler)
            try:
                build_one(builder, extension)
            finally:
                restore()
                self.module, builder.build_temp = "", stock_folder

        command.build_extensions, command.build_extension = build_extensions, build_extension

    def narrow(self, commands: List[List[str]]) -> List[List[str]]:
        return self.own_archs.narrow(self.module, commands) if self.own_archs else commands

    def amend_torch(self, cpp_extension: Any) -> None:
        keep_arch_flags(cpp_extension)
        build_all = cpp_extension.BuildExtension.build_extensions
        write, run_ninja = (getattr(cpp_extension, name, None) for name in ("_write_ninja_file", "_run_ninja_build"))

        def build_extensions(builder: Any) -> None:
            with open(os.path.join(self.state, "sources.txt"), "wb") as listing:
                listing.writelines(os.fsencode(name) + b"\n" for each in builder.extensions for name in each.sources)
            if "TORCHMAKE_OWN_ARCHS" in os.environ:
                may_add = os.environ["TORCHMAKE_OWN_ARCHS"] == "narrow-or-add"
                is_replaced = getattr(cpp_extension, "_write_ninja_file", None) is not write
                self.own_archs = OwnArchs(builder.extensions, may_add, script_writes_commands=is_replaced)
            build_all(builder)

        def run_ninja_build(build_directory: str, *arguments: Any, **options: Any) -> Any:
            if self.own_archs and self.module:
                self.own_archs.narrow_file(self.module, os.path.join(build_directory, "build.ninja"))
            return run_ninja(build_directory, *arguments, **options) if run_ninja else None

        cpp_extension.BuildExtension.build_extensions = build_extensions
        cpp_extension._run_ninja_build = run_ninja_build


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
    changes = Build(state)
    shutil.rmtree(changes.staging, ignore_errors=True)
    sys.meta_path.insert(0, AfterImport("torch.utils.cpp_extension", changes.amend_torch))
    if "setuptools" in sys.modules:  # A .pth file has imported it.
        changes.amend_setuptools(None)
    else:
        sys.meta_path.insert(0, AfterImport("setuptools", changes.amend_setuptools))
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
