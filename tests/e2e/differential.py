"""Random small projects and edit histories. After each edit, torchmake's result is compared with a clean stock build.

    differential.py TORCHMAKE FIRST_SEED END_SEED

The compilers, ccache, CMake, Ninja, Make, setuptools and torch's cpp_extension.py are real. The rest of torch is a
stand-in, because importing torch and reading its headers would take most of the time.
"""

import collections
import json
import os
import random
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import zipfile
from pathlib import Path

from sandbox import BUILD_VARIABLE

SYSTEMS = ["setuptools", "torch with Ninja", "torch without Ninja", "CMake", "script with Make", "Ninja under run"]
HEADERS = ["h0.h", "h1.h", "sub/h2.h"]
# Every header is in base/, which is searched last. `linked` is a link to one/ or two/.
PLACES = ["src", "first", "second", "outside_a", "outside_b", "system", "one", "two"]
FLAGS = ["-I{root}/first", "-I{root}/second", "-isystem", "{root}/system", "-isystem", "{root}/linked"]
FLAGS += ["-isystem", "{root}/base", "-I{root}/library"]

# A header with this name is a candidate for precompiling.
LIBRARY = """#pragma once
#include <h0.h>
#ifdef STRICT
static inline long library_mode() { return 1 + VALUE0; }
#else
static inline long library_mode() { return 2 + VALUE0; }
#endif
static inline long library_scale() { return SCALE; }
static inline long pick(double) { return 7; }
#define HAS_LIBRARY 1
"""
# What a C++ file may have before it includes that header.
OPENINGS = [
    "#define STRICT",
    '#ifdef __linux__\n#include "strict.h"\n#endif',
    '#if __GNUC__ > 2\n#include "strict.h"\n#endif',
    '#define CHOSEN "strict.h"\n#include CHOSEN',
    "#undef SCALE\n#define SCALE 9",
    "#ifndef HAS_LIBRARY\n#define EARLY 5\n#endif",
    "static long pick(int) { return 3; }\nstatic long early() { return pick(1.5); }\n#define EARLY early()",
    "#include <stddef.h>",
]
# A Python module in the stable ABI, written without Python.h.
MODULE = """#ifdef __cplusplus
extern "C" {
#endif
void* PyModuleDef_Init(void*);
static struct { long count; void* base[4]; const char* name; void* rest[7]; } definition = {1, {0}, "made", {0}};
void* PyInit_made(void) { return PyModuleDef_Init(&definition); }
#ifdef __cplusplus
}
#endif
"""
TORCH = """import types
from . import version
__version__ = version.__version__
backends = types.SimpleNamespace(mps=types.SimpleNamespace(is_built=lambda: False))
cuda = xpu = types.SimpleNamespace(_is_compiled=lambda: False, is_available=lambda: False)
_C = types.SimpleNamespace(_GLIBCXX_USE_CXX11_ABI=True)
"""
CMAKE_SCRIPT = """import os, subprocess, torch
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext
class Build(build_ext):
    def build_extension(self, extension):
        target = self.get_ext_fullpath(extension.name)
        subprocess.check_call(["cmake", "-S.", "-B" + self.build_temp, "-GUnix Makefiles"])
        subprocess.check_call(["cmake", "--build", self.build_temp, "-j", "16"])
        os.makedirs(os.path.dirname(target), exist_ok=True)
        self.copy_file(os.path.join(self.build_temp, "libmade.so"), target)
setup(name="made", version="1", packages=[], ext_modules=[Extension("made", [])], cmdclass={"build_ext": Build})
"""


def light_python(folder):
    """A Python with the build tools, and a torch that has nothing but the real cpp_extension.py."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
    site, real = next(folder.glob("lib/*/site-packages")), Path(sysconfig.get_path("purelib"))
    for package in real.iterdir():
        if package.name.startswith(
            ("pip", "setuptools", "distutils", "_distutils", "typing_ext", "filelock", "packag")
        ):
            (site / package.name).symlink_to(package)
    files = {
        "torch/__init__.py": TORCH,
        "torch/version.py": "__version__ = '2.14.1+cpu'\ncuda = None\nhip = None\nxpu = None\ndebug = False\n",
        "torch/utils/__init__.py": "",
        "torch/_utils_internal.py": "def get_file_path(*parts): return '/'.join([__file__, '../..', *parts])\n",
        "torch/utils/_filelock.py": "FileLock = None\n",
        "torch-2.14.1.dist-info/METADATA": "Metadata-Version: 2.1\nName: torch\nVersion: 2.14.1\n",
    }
    for name, text in files.items():
        (site / name).parent.mkdir(parents=True, exist_ok=True)
        (site / name).write_text(text)
    for name in ["utils/cpp_extension.py", "utils/_cpp_extension_versioner.py", "torch_version.py", "_appdirs.py"]:
        shutil.copy(real / "torch" / name, site / "torch" / name)
    (site / "torch/_vendor").symlink_to(real / "torch/_vendor")
    return folder / "bin/python"


class History:
    def __init__(self, torchmake, python, folder, seed):
        self.torchmake, self.python, self.folder = torchmake, python, folder
        self.random = random.Random(seed)
        self.system = SYSTEMS[seed % len(SYSTEMS)]
        self.story = [f"seed {seed}: {self.system}"]
        self.counts = collections.Counter()
        self.checkouts = [folder / "checkout0"]
        self.environment = {name: value for name, value in os.environ.items() if not BUILD_VARIABLE.fullmatch(name)}
        self.environment.pop("PYTHONDONTWRITEBYTECODE", None)
        self.environment.update(
            XDG_CACHE_HOME=str(folder / "cache"),
            CCACHE_DIR=str(folder / "ccache"),
            # Otherwise ccache stores nothing that was written within the last second.
            CCACHE_SLOPPINESS="include_file_mtime,include_file_ctime",
            CUDA_VISIBLE_DEVICES="",
            USE_CUDA="0",
            USE_CCACHE=self.random.choice("1110"),
            MAX_JOBS="1",
        )
        self.earlier_states = []
        self.search_variable = None
        self.flags = [*FLAGS, "-DSCALE=4", self.random.choice(["-g", "-g0"]), "-O0"]
        if self.random.random() < 0.25:
            self.flags.append("@{root}/flags.rsp")
        self.units = [f"u{n}.c" for n in range(self.random.randint(1, 2))]
        self.units += [f"v{n}.cpp" for n in range(self.random.choice([1, 2, 6]))]
        self.files = {
            "library/ATen/ATen.h": LIBRARY,
            "src/strict.h": "#define STRICT\n",
            "src/module.c": MODULE,
            "flags.rsp": "-DEXTRA=10\n",
            **{f"{place}/.keep": "" for place in PLACES if place != "first"},
            **{f"base/{name}": self.header(name) for name in HEADERS},
            **{f"{place}/h1.h": self.header("h1.h") for place in ("one", "two")},
            **{f"src/{unit}": self.source(unit) for unit in self.units},
        }
        self.link = "one"

    @property
    def root(self):
        return self.checkouts[-1]

    def header(self, name):
        """All versions of a header have the same size."""
        return f"#undef VALUE{name[-3]}\n#define VALUE{name[-3]} {self.random.randint(100, 999)}\n"

    def source(self, unit):
        lines, terms = [], ["sizeof('a')", str(self.random.randint(100, 999))]
        if unit.endswith(".cpp"):
            lines += [self.random.choice(OPENINGS)] if self.random.random() < 0.3 else []
            lines += ["#include <ATen/ATen.h>"]
            terms += ["library_mode()", "library_scale()"]
        for name in self.random.sample(HEADERS, self.random.randint(1, 3)):
            lines.append(self.random.choice(['#include "{}"', "#include <{}>"]).format(name))
            terms.append(f"VALUE{name[-3]}")
        if self.random.random() < 0.5:
            lines.append("#if __has_include(<optional.h>)\n#define OPTIONAL 6\n#endif")
        for macro in ("OPTIONAL", "EARLY", "EXTRA"):
            lines.append(f"#ifndef {macro}\n#define {macro} 0\n#endif")
            terms.append(macro)
        total = " + ".join(f"{1009 * place + 1}L * {term}" for place, term in enumerate(terms))
        lines.append(f'#ifdef __cplusplus\nextern "C"\n#endif\nlong {Path(unit).stem}(void) {{ return {total}; }}')
        return "\n".join([*lines, f"const char* {Path(unit).stem}_file = __FILE__;\n"])

    def build_files(self):
        sources = [f"src/{name}" for name in [*self.units, "module.c"]]
        cmake = "cmake_minimum_required(VERSION 3.18)\nset(CMAKE_C_COMPILER_WORKS 1)\nset(CMAKE_CXX_COMPILER_WORKS 1)\n"
        cmake += f"project(made C CXX)\nfind_package(Torch QUIET)\nadd_library(made SHARED {' '.join(sources)})\n"
        cmake += 'target_compile_options(made PRIVATE "SHELL:{}")\n'.format(" ".join(self.flags))
        cmake = cmake.replace("{root}", "${PROJECT_SOURCE_DIR}")
        if self.system == "CMake":
            return {"CMakeLists.txt": cmake}
        if self.system == "script with Make":
            return {"CMakeLists.txt": cmake, "setup.py": CMAKE_SCRIPT}
        if self.system == "Ninja under run":
            text = "options = " + " ".join(self.flags).replace("{root}", ".") + "\n"
            text += "rule each\n  command = $tool -fPIC -MMD -MF $out.d $options -c $in -o $out\n"
            text += "  depfile = $out.d\n  deps = gcc\nrule all\n  command = c++ -shared $in -o $out\n"
            for name in sources:
                text += f"build build/{name}.o: each {name}\n  tool = {'cc' if name.endswith('.c') else 'c++'}\n"
            return {"build.ninja": text + f"build build/libmade.so: all {' '.join(f'build/{s}.o' for s in sources)}\n"}
        text = "import os, torch\nfrom setuptools import Extension, setup\ncommands = {}\n"
        if self.system != "setuptools":
            text += "from torch.utils.cpp_extension import BuildExtension\n"
            text += f"commands['build_ext'] = BuildExtension.with_options(use_ninja={'without' not in self.system})\n"
        text += f"flags = [flag.format(root=os.getcwd()) for flag in {self.flags}]\n"
        text += f"module = Extension('made', {sources}, extra_compile_args=flags)\n"
        return {
            "setup.py": text + "setup(name='made', version='1', packages=[], ext_modules=[module], cmdclass=commands)"
        }

    def write(self, root, age="new"):
        """Brings a folder in line with the project. A file that changes may get a time stamp that hides the change."""
        files = {**self.files, **self.build_files()}
        for path in [path for place in PLACES for path in (root / place).rglob("*.h")]:
            if str(path.relative_to(root)) not in files:
                path.unlink()
        for name, text in files.items():
            path = root / name
            if path.exists() and path.read_text() == text:
                continue
            stamp = path.stat().st_mtime_ns if path.exists() and age == "same" else 10**18
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
            if age != "new":
                os.utime(path, ns=(stamp, stamp))
        (root / "linked").unlink(missing_ok=True)
        (root / "linked").symlink_to(self.link)

    def edit(self):
        self.earlier_states.append((dict(self.files), self.link, self.search_variable))
        choose = self.random.choice
        kind = choose(["header", "header", "add", "add", "remove", "source", "flags", "variable", "link", "undo"])
        headers = [name for name in self.files if name.endswith(tuple(HEADERS))]
        if kind == "header":
            name = choose(headers)
            self.files[name] = self.header(name)
        elif kind == "add":
            name = choose([*HEADERS, "optional.h"])
            self.files[f"{choose(PLACES)}/{name}"] = self.header(name) if name in HEADERS else ""
        elif kind == "remove":
            removable = [name for name in self.files if name.endswith((*HEADERS, "optional.h")) and "base/" not in name]
            self.files.pop(choose(removable or [""]), None)
        elif kind == "source":
            unit = choose(self.units)
            self.files[f"src/{unit}"] = self.source(unit)
        elif kind == "flags":
            self.files["flags.rsp"] = f"-DEXTRA={self.random.randint(10, 99)}\n"
        elif kind == "variable":
            place, name = choose(["outside_a", "outside_b"]), choose(HEADERS)
            self.files.setdefault(f"{place}/{name}", self.header(name))
            self.search_variable = choose([("CPATH", place), ("CPATH", place), ("CPLUS_INCLUDE_PATH", place), None])
        elif kind == "link":
            self.link = "two" if self.link == "one" else "one"
        else:
            files, self.link, self.search_variable = choose(self.earlier_states)
            self.files = dict(files)
        return kind

    def call(self, root, *command):
        environment = dict(self.environment)
        if root.name == "stock":
            environment["CCACHE_DISABLE"] = "1"  # torch would use ccache by itself.
        if self.search_variable:
            environment[self.search_variable[0]] = str(root / self.search_variable[1])
        options = {"stdin": subprocess.DEVNULL, "capture_output": True, "text": True, "check": False}
        done = subprocess.run(command, cwd=root, env=environment, **options)
        assert done.returncode == 0, "\n".join([*self.story, done.stdout[:3000], done.stderr[-3000:]])
        return done.stdout

    def stock_library(self):
        root = self.folder / "stock"
        shutil.rmtree(root, ignore_errors=True)
        self.write(root)
        if self.system == "CMake":
            self.call(root, "cmake", "-S.", "-Bbuild", "-GNinja", "-DCMAKE_BUILD_TYPE=Release")
            self.call(root, "ninja", "-j1", "-Cbuild")
        elif self.system == "Ninja under run":
            self.call(root, "ninja", "-j1")
        else:
            self.call(root, self.python, "setup.py", "build_ext", "--build-lib=build")
        return next((root / "build").glob("*made*.so"))

    def torchmakes_library(self):
        if self.system == "Ninja under run":
            self.call(self.root, self.torchmake, "run", "--python", self.python, "--", "ninja")
            return self.root / "build/libmade.so"
        mode = [] if self.system == "CMake" else ["--wheel"]
        printed = self.call(self.root, self.torchmake, "build", *mode, "--python", self.python, "--no-fix", "--json")
        result = json.loads(printed)["build"]
        time = result.get("time", {})
        self.counts.update(
            compiles=result["compiles"],
            precompiled=time.get("precompiled", 0),
            hits=time.get("cache", {}).get("hits", 0),
        )
        if self.system == "CMake":
            return self.root / "build/libmade.so"
        with zipfile.ZipFile(result["artifacts"][0]) as wheel:
            return Path(wheel.extract(next(name for name in wheel.namelist() if name.endswith(".so")), self.folder))

    def behaviour(self, library):
        script = """if True:
            import ctypes, sys
            library = ctypes.CDLL(sys.argv[1])
            for name in sys.argv[2:]:
                function = library[name]
                function.restype = ctypes.c_long
                print(name, function())"""
        return self.call(self.folder, self.python, "-ISc", script, library, *(Path(unit).stem for unit in self.units))

    def compare(self):
        library = self.torchmakes_library()
        ours, stock = self.behaviour(library), self.behaviour(self.stock_library())
        assert ours == stock, "\n".join([*self.story, "torchmake:", ours, "stock:", stock])
        for other in self.checkouts[:-1]:
            assert bytes(other) not in library.read_bytes(), "\n".join([*self.story, f"the result names {other}"])
        self.counts.update(builds=1)

    def play(self, steps=3):
        self.write(self.root)
        self.compare()
        for _ in range(steps):
            edits = [self.edit() for _ in range(self.random.randint(1, 2))]
            age = self.random.choice(["new", "same", "old"])
            place = self.random.choice(["in place", "in place", "in place", "without objects", "in a new checkout"])
            self.story.append(f"{' and '.join(edits)}, with {age} time stamps, {place}")
            if place == "without objects":
                shutil.rmtree(self.root / "build")
            elif place == "in a new checkout":
                self.checkouts.append(self.folder / f"checkout{len(self.checkouts)}")
            self.write(self.root, age)
            self.compare()
        return self.counts


def main(torchmake, first, end):
    totals = collections.Counter()
    with tempfile.TemporaryDirectory() as name:
        python = light_python(Path(name) / "venv")
        for seed in range(int(first), int(end)):
            # The server of `run` saves its costs just after the program has ended.
            with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
                try:
                    totals += History(Path(torchmake).resolve(), python, Path(folder), seed).play()
                except AssertionError as difference:
                    totals.update(differences=1)
                    print(difference)
            totals.update(histories=1)
            print(f"after seed {seed}:", dict(totals), flush=True)
    return totals["differences"] > 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
