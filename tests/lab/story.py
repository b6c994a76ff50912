"""One failure, told the same way each time: the stock build fails, torchmake foresees it, and repairs it."""

import json
import re
import shutil
import subprocess
from textwrap import dedent

import pytest
import tools
from sandbox import Sandbox

# Rehearsal is credited only where it saves this much.
STOCK_COMPILES_AT_LEAST = 20
TORCHMAKE_COMPILES_AT_MOST = 3
HEALTHY_FILES = 24

# As upstream: CMake's own architectures are off, and the list becomes nvcc's flags.
CUDA_LANGUAGE = """
set(CMAKE_CUDA_ARCHITECTURES OFF)
enable_language(CUDA)
foreach(arch $ENV{TORCH_CUDA_ARCH_LIST})
  string(REGEX REPLACE "[.]|[+]PTX" "" arch ${arch})
  string(APPEND CMAKE_CUDA_FLAGS " -gencode arch=compute_${arch},code=sm_${arch}")
endforeach()
"""
KERNEL = "__global__ void fill(int* target) { *target = 1; }\n"


class Story(Sandbox):
    def __init__(self, torchmake, folder, record):
        super().__init__(torchmake, folder)
        self.record = record
        self.stock = None
        for name in ("LIBRARY_PATH", "LD_LIBRARY_PATH", "CPATH", "CUDAHOSTCXX", "CUDACXX"):
            self.environment.pop(name, None)
        self.set(USE_CUDA=0, USE_CCACHE=0, MAX_JOBS=1, LC_ALL="C.UTF-8", GIT_ALLOW_PROTOCOL="file")
        # What torchmake fetches for one story serves the next.
        self.set(XDG_CACHE_HOME=tools.HOME / "cache")

    def set(self, **variables):
        self.environment.update({name: str(value) for name, value in variables.items()})

    def first_on_path(self, folder):
        self.set(PATH=f"{folder}:{self.environment['PATH']}")

    def write(self, files):
        for name, text in files.items():
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            (self.root / name).write_text(dedent(text))

    def shell(self, script):
        """Run it in the project. `git` has an author."""
        author = {f"GIT_{role}_{key}": "lab" for role in ("AUTHOR", "COMMITTER") for key in ("NAME", "EMAIL")}
        return self.run("sh", "-ec", script, cwd=self.root, **author)

    def pytorch(self, cmake="", files=None, version="2.9.0"):
        """The stand-in for PyTorch. `cmake` follows its library of healthy files."""
        self.copy("pytorch", "eras/setup")
        lists = (self.root / "CMakeLists.txt").read_text() + dedent(cmake)
        self.write({"CMakeLists.txt": lists, "version.txt": version, **(files or {})})
        self.stock = f"'{self.python}' setup.py build && '{self.python}' -c 'import torch'"

    def late(self, source, cmake="", name="late.cpp"):
        """Add a library `late` of one file, which the stock build reaches after the healthy ones."""
        lists = (self.root / "CMakeLists.txt").read_text()
        lists += f"\nadd_library(late SHARED {name})\nadd_dependencies(late torch_cpu)\n"
        self.write({"CMakeLists.txt": f"{lists}install(TARGETS late DESTINATION lib)\n{dedent(cmake)}\n", name: source})

    def cuda(self, archs):
        """Make the project a CUDA build. The stand-in then wants a .cu file from `late`."""
        if not shutil.which("nvcc", path=self.environment["PATH"]):
            pytest.skip("there is no nvcc")
        self.set(USE_CUDA=1, FORCE_CUDA=1, TORCH_CUDA_ARCH_LIST=archs)
        if (self.root / "aten").exists():
            self.edit("CMakeLists.txt", "foreach(feature USE_CUDA ", f"{CUDA_LANGUAGE}foreach(feature ")
            self.edit("torch/__init__.py", "cuda=None, hip=None)", 'cuda="13.0", hip=None)')
            self.edit("torch/__init__.py", "\n\n\nclass", "\ncuda = SimpleNamespace(is_available=bool)\n\n\nclass")

    def extension(self, code="", arguments=""):
        """An extension of the real torch. `code` joins its module, and `arguments` go to its Extension."""
        self.copy("extension")
        parts = {f"part{n}.cpp": f"int part{n}() {{ return {n}; }}\n" for n in range(1, HEALTHY_FILES + 1)}
        # setuptools sorts the sources, so the module is named to come last.
        self.write({**parts, "tiny.cpp": (self.root / "module.cpp").read_text() + dedent(code)})
        (self.root / "module.cpp").unlink()
        (self.root / "kernel.cu").rename(self.root / "tiny_kernel.cu")
        self.edit("setup.py", '"kernel.cu"', '"tiny_kernel.cu"')
        self.edit("setup.py", '"module.cpp"', f'*(f"part{{n}}.cpp" for n in range(1, {HEALTHY_FILES + 1})), "tiny.cpp"')
        self.edit("setup.py", 'include_dirs=["include"]', f'include_dirs=[os.path.abspath("include")], {arguments}')
        self.edit("setup.py", ".with_options(use_ninja=False)", "")
        self.stock = f"'{self.python}' setup.py build_ext --inplace && '{self.python}' -c 'import torch, tiny'"

    def healthy_objects(self):
        return {path: path.stat().st_mtime_ns for path in self.root.rglob("part*.o")}

    def attempt(self, *arguments):
        """What torchmake reports, whether it succeeds or not, and how many healthy files it compiled."""
        before = self.healthy_objects()
        done = self.torchmake(*arguments, "--json", "--python", self.venv, env=self.environment, cwd=self.root)
        assert done.returncode in (0, 1), done.stdout + done.stderr
        result = json.loads(done.stdout)
        print(*arguments, done.stderr, json.dumps(result.get("findings", result), indent=1)[:3000], sep="\n")
        return result, len(self.healthy_objects().items() - before.items())

    def fail_stock(self, says):
        """Show that the stock build fails, and put the tree back. Returns how many healthy files it compiled."""
        saved = self.folder / "saved"
        shutil.copytree(self.root, saved, symlinks=True)
        before = self.healthy_objects()
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True, "errors": "replace"}
        done = subprocess.run(self.stock, shell=True, cwd=self.root, env=self.environment, check=False, **options)
        assert done.returncode != 0 and re.search(says, done.stdout), done.stdout[-3000:]
        compiled = len(self.healthy_objects().items() - before.items())
        shutil.rmtree(self.root)
        saved.rename(self.root)
        return compiled

    def tell(self, says, cause, foreseen=None, repaired=False):
        """Tell the story, and record how it went for the lab's figures.

        says:     a pattern for what the stock build prints as it fails
        cause:    a pattern for the id of the finding that names it
        foreseen: "check" or "rehearsal", where that is expected; doing better is no failure
        repaired: whether `build --yes` is expected to end verified
        Returns what the last build reported.
        """
        stock_compiled = self.fail_stock(says)

        def names_cause(findings):
            return any(re.fullmatch(cause, finding["id"]) for finding in findings)

        seen_by = "check" if names_cause(self.attempt("check")[0]["findings"]) else None
        is_named = bool(seen_by)
        if not seen_by:
            result, compiled = self.attempt("build", "--no-fix")
            is_named = names_cause(result["findings"][:1])
            if is_named and stock_compiled >= STOCK_COMPILES_AT_LEAST and compiled <= TORCHMAKE_COMPILES_AT_MOST:
                seen_by = "rehearsal"
        result, _ = self.attempt("build", "--yes")
        is_repaired = result.get("build", {}).get("verified", False)

        self.record("story", {"foreseen": seen_by, "repaired": is_repaired})
        assert is_named or (is_repaired and not foreseen), "the cause was not named"
        assert foreseen is None or seen_by in (foreseen, "check"), f"it was not foreseen by {foreseen}"
        assert is_repaired or not repaired, "it was not repaired"
        return result
