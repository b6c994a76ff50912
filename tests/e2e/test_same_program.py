"""The result is the stock command's program, and the job limit holds, whatever drives the compiler."""

import shutil

import pytest
from differential import CMAKE_SCRIPT, MODULE, SYSTEMS, History, light_python

needs_ccache = pytest.mark.skipif(not shutil.which("ccache"), reason="there is no ccache")


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    return light_python(tmp_path_factory.mktemp("light") / "venv")


@pytest.fixture
def project(torchmake, python, tmp_path):
    def make(system):
        history = History(torchmake.path, python, tmp_path, SYSTEMS.index(system))
        history.environment["USE_CCACHE"] = "1"
        history.flags = [flag for flag in history.flags if not flag.startswith(("@", "-g"))] + ["-g"]
        history.write(history.root)
        return history

    return make


@pytest.mark.parametrize("seed", range(len(SYSTEMS)))
def test_a_random_history_gives_the_stock_program(torchmake, python, tmp_path, seed):
    History(torchmake.path, python, tmp_path, seed).play()


def hits_in_a_new_checkout(history):
    history.checkouts.append(history.folder / f"checkout{len(history.checkouts)}")
    history.write(history.root)
    history.counts.clear()
    history.compare()
    return history.counts["hits"]


@needs_ccache
def test_another_checkout_hits_unless_a_new_header_hides_an_old_one(project):
    history = project("torch with Ninja")
    history.compare()
    assert hits_in_a_new_checkout(history) == len(history.units) + 1
    history.files.update({f"second/{name}": history.header(name) for name in ("h0.h", "h1.h", "sub/h2.h")})
    assert hits_in_a_new_checkout(history) == 1


@needs_ccache
def test_a_debug_build_names_its_own_checkout(project):
    history = project("torch with Ninja")
    history.environment["DEBUG"] = "1"
    history.compare()
    assert hits_in_a_new_checkout(history) == 0
    assert bytes(history.root / "src/u0.c") in history.torchmakes_library().read_bytes()


def test_what_an_earlier_build_staged_is_neither_packed_nor_deleted(project):
    history = project("setuptools")
    history.call(history.root, history.python, "setup.py", "build")
    [staging] = (history.root / "build").glob("lib.*")
    (staging / "left_over.py").write_text("mine")
    history.torchmakes_library()
    assert (staging / "left_over.py").read_text() == "mine"
    assert b"left_over" not in next((history.root / "dist").glob("*.whl")).read_bytes()


def test_a_script_may_use_an_object_as_soon_as_it_is_compiled(project):
    history = project("setuptools")
    script = history.root / "setup.py"
    patch = """from distutils.unixccompiler import UnixCCompiler as Compiler
stock = Compiler._compile
Compiler._compile = lambda self, made, *rest: (stock(self, made, *rest), os.stat(made))
commands = {}"""
    script.write_text(script.read_text().replace("commands = {}", patch))
    history.compare()


def test_a_static_library_of_setuptools_is_compiled_again(project):
    history = project("setuptools")
    script = history.root / "setup.py"
    library = "libraries=[('part', {'sources': ['src/u0.c'], 'cflags': flags})], packages="
    text = script.read_text().replace("'src/u0.c', ", "").replace("packages=", library)
    for value in (1, 2):
        history.files["base/h0.h"] = f"#define VALUE0 {value}\n"
        history.files["src/u0.c"] = "#include <h0.h>\nlong u0(void) { return VALUE0; }\n"
        history.write(history.root)
        script.write_text(text.replace("extra_compile_args", "extra_link_args=['-uu0'], extra_compile_args"))
        assert history.behaviour(history.torchmakes_library()).startswith(f"u0 {value}\n")


# It logs how many compiles are running as each one starts.
COUNTER = """#!/bin/sh
case "$*" in *-c*part*) mkdir "$0.$$.running"; ls -d "$0".*.running | wc -l >>"$0.log"; sleep 0.3; rmdir "$0.$$.running"
esac
exec gcc "$@"
"""
PARTS = [f"part{number}" for number in range(5)]
NINJA_SCRIPT = """import subprocess, torch
from setuptools import Extension, setup
subprocess.check_call(["ninja", "-j", "16"])
setup(name="made", version="1", ext_modules=[Extension("made", ["module.c"])])
"""


@pytest.mark.parametrize(
    "driver", ["run", "run, not understood", "ninja", "ninja, not understood", "Unix Makefiles", "Ninja"]
)
def test_no_more_compiles_run_than_the_job_limit(torchmake, python, tmp_path, driver):
    history = History(torchmake.path, python, tmp_path, 0)
    root, counter = history.root, tmp_path / "counter"
    counter.write_text(COUNTER)
    counter.chmod(0o755)
    history.environment.update(CC=str(counter), MAX_JOBS="2", USE_CCACHE="0")
    rule = "$tool_from_env -c $in -o $out" + " 2>/dev/null" * ("not understood" in driver)
    steps = "".join(f"build {part}.o: any {part}.c\n" for part in PARTS)
    files = {
        **{f"{part}.c": f"int {part};\n" for part in PARTS},
        "module.c": MODULE,
        "build.ninja": f"tool_from_env = {counter}\nrule any\n  command = {rule}\n{steps}",
        "setup.py": NINJA_SCRIPT,
    }
    if driver in ("Unix Makefiles", "Ninja"):
        sources = " ".join(f"{part}.c" for part in PARTS)
        files["setup.py"] = CMAKE_SCRIPT.replace("Unix Makefiles", driver)
        files["CMakeLists.txt"] = f"project(made C)\nadd_library(made SHARED module.c {sources})\n"
    root.mkdir()
    for name, text in files.items():
        (root / name).write_text(text)
    if driver.startswith("run"):
        history.call(root, torchmake.path, "run", "--python", python, "--", "ninja")
    else:
        history.torchmakes_library()
        assert history.counts["compiles"] == (1 if "not understood" in driver else len(PARTS) + 1)
    counts = [int(count) for count in (tmp_path / "counter.log").read_text().split()]
    assert len(counts) == len(PARTS) and max(counts) <= 2
