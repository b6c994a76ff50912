"""A build changes the Python environment last, and wholly or not at all."""

import os
import random
import shutil
import signal
import socket
import subprocess
import time

import pytest
from sandbox import contents, needs_nvcc, wait_until
from shop import Shop


@pytest.fixture
def shop(sandbox):
    sandbox.environment.update(USE_CCACHE="0")
    return Shop(sandbox)


def state(sandbox):
    """Every file and folder of the environment. Bytecode holds time stamps, and any import may write it."""
    files = contents(sandbox.venv)
    return {path: files.get(path) for path in sandbox.venv.rglob("*") if "__pycache__" not in path.parts}


def pip_install(sandbox, *requirements):
    sandbox.run(sandbox.python, "-m", "pip", "install", "--no-build-isolation", "--use-pep517", *requirements)


def outcomes(result):
    return {test["name"]: test["state"] for test in result["build"]["trials"]}


@pytest.fixture
def downgrade(sandbox, shop):
    """alpha 1.0 is installed and works. Its next version needs an older helper than the installed trainer accepts."""
    shop.wheel("helper", "1.0", files={"helper/old.py": ""})
    shop.wheel("helper", "2.0", files={"helper/new.py": ""})
    shop.wheel("trainer", needs=["helper>=2"])
    pip_install(sandbox, "trainer", shop.project(sandbox.folder / "first", "alpha"))
    shop.project(sandbox.root / "alpha", "alpha", "2.0", needs=["helper<2"])
    sandbox.edit("alpha/alpha/__init__.py", "from", "import helper.old\nfrom")
    (sandbox.root / "list.txt").write_text("./alpha\n")
    return ["-r", "list.txt", "--yes"]


FAILURES = [
    ("alpha/setup.py", "import torch", "import torch\nraise SystemExit(1)"),
    ("alpha/module.cpp", "return PyLong_FromLong(ANSWER);", "does not compile"),
    ("alpha/setup.py", 'include_dirs=["include"]', 'include_dirs=["include"], libraries=["absent"]'),
    ("alpha/module.cpp", "return PyLong_FromLong(ANSWER);", "PyObject* gone(); return gone();"),
    ("alpha/alpha/__init__.py", "helper.old", "helper.new"),
    ("alpha/setup.py", "'helper<2'", "'helper<2', 'absent'"),
]


def test_a_failure_at_any_stage_changes_nothing(sandbox, shop, downgrade):
    before = state(sandbox)
    for name, good, bad in FAILURES:
        original = (sandbox.root / name).read_text()
        sandbox.edit(name, good, bad)
        assert not sandbox.build(*downgrade, "--no-fix", status=1)["build"]["installed"]
        assert state(sandbox) == before, bad
        (sandbox.root / name).write_text(original)
    assert sandbox.build(*downgrade, "--wheel")["build"]["verified"]
    assert state(sandbox) == before

    changes = sandbox.build(*downgrade)["build"]["changes"]
    assert "had to downgrade helper from 2.0 to 1.0, and so break trainer 1.0, which needs helper>=2" in changes
    assert shop.installed() == ["alpha-2.0", "helper-1.0", "torch-2.6.0+cpu", "trainer-1.0"]
    assert sandbox.evaluate("alpha", "alpha.answer()") == "42"


def test_an_installer_that_dies_halfway_is_undone(sandbox, downgrade):
    # By then the helper is downgraded and the old alpha is moved aside.
    (sandbox.site / "die.pth").write_text(
        "import os, sys; sys.addaudithook(lambda event, details: event == 'open' and '--force-reinstall' in sys.argv"
        " and str(details[0]).endswith('site-packages/alpha-2.0.dist-info/METADATA') and os._exit(1))\n"
    )
    before = state(sandbox)
    assert sandbox.refusal(*downgrade)["id"] == "installer-failed"
    assert "Successfully installed helper-1.0" in (sandbox.root / "alpha/build/.torchmake/build.log").read_text()
    assert state(sandbox) == before


def test_a_downgrade_is_named_before_its_yes(sandbox, downgrade):
    before = state(sandbox)
    keyboard, terminal = os.openpty()
    build = sandbox.start("build", *downgrade[:2], stdin=terminal, stdout=terminal, stderr=terminal)
    shown = b""
    for question, answer in enumerate([b"y\n", b"n\n"], start=1):
        while shown.count(b"Do this?") < question:
            shown += os.read(keyboard, 1000)
        os.write(keyboard, answer)
    assert b"downgrade helper from 2.0 to 1.0, and so break trainer 1.0" in shown
    assert build.wait() == 1 and state(sandbox) == before


def test_a_kill_leaves_the_old_environment_or_the_new(sandbox, downgrade):
    """KILLS=200 makes this the full test."""
    saved = shutil.copytree(sandbox.venv, sandbox.folder / "saved", symlinks=True)

    def restore():
        shutil.rmtree(sandbox.venv)
        shutil.copytree(saved, sandbox.venv, symlinks=True)

    def summary():
        """A wheel's hash differs from build to build, and its installer records it."""
        return {
            path: None if path.name in ("RECORD", "direct_url.json") else held for path, held in state(sandbox).items()
        }

    def is_installing():
        return subprocess.run(["pgrep", "-f", str(sandbox.venv)], capture_output=True, check=False).returncode == 0

    old = summary()
    sandbox.build(*downgrade, "--wheel")
    start = time.monotonic()
    sandbox.build(*downgrade)
    whole = time.monotonic() - start
    new = summary()
    chance = random.Random(1)
    seen = []
    while len(seen) < int(os.environ.get("KILLS", 3)):
        restore()
        build = sandbox.start("build", *downgrade, start_new_session=True)
        time.sleep(chance.uniform(0.2 * whole, whole))
        os.killpg(build.pid, signal.SIGKILL)
        status = build.wait()
        wait_until(lambda: not is_installing())
        now = summary()
        assert now in (old, new)
        seen += [now == new] * (status == -signal.SIGKILL)
    print(f"{len(seen)} kills: {seen.count(False)} left the old environment, {seen.count(True)} the new")


def test_a_build_tool_is_used_before_it_is_installed(sandbox, shop):
    program = {
        "tool/__init__.py": "def main(): print(7)",
        "tool-1.0.dist-info/entry_points.txt": "[console_scripts]\nseven = tool:main\n",
    }
    shop.wheel("tool", files=program)
    shop.project(sandbox.root / "alpha", "alpha", needs=["tool"])
    sandbox.edit(
        "alpha/setup.py",
        "import torch",
        "import torch, subprocess, tool\nassert subprocess.check_output('seven') == b'7\\n'",
    )
    (sandbox.root / "list.txt").write_text("./alpha\n")
    before = state(sandbox)
    elsewhere = sandbox.folder / "elsewhere"
    assert sandbox.build("-r", "list.txt", "--yes", "--wheel", PIP_TARGET=str(elsewhere))["build"]["verified"]
    assert state(sandbox) == before and not elsewhere.exists()
    assert sandbox.build("-r", "list.txt", "--yes")["build"]["changes"] == ["installed tool"]
    assert sandbox.run(sandbox.venv / "bin/seven") == "7\n"


def test_a_package_that_a_repair_needs_comes_from_the_files_index_and_waits_too(sandbox, shop):
    (sandbox.root / "private").mkdir()
    shop.wheel("psutil", folder=sandbox.root / "private")
    shop.project(sandbox.root / "alpha", "alpha")
    sandbox.edit("alpha/setup.py", "import torch", "import torch\n__import__('ps' + 'util')")
    sandbox.edit("alpha/module.cpp", "ANSWER", "WRONG")
    (sandbox.root / "list.txt").write_text("--find-links private\n./alpha\n")
    before = state(sandbox)
    assert "WRONG" in str(sandbox.refusal("-r", "list.txt", "--yes")) and state(sandbox) == before
    sandbox.edit("alpha/module.cpp", "WRONG", "ANSWER")
    assert sandbox.build("-r", "list.txt", "--yes")["build"]["changes"] == ["installed psutil"]


def test_the_old_version_does_not_stand_in_for_what_the_new_one_lacks(sandbox, shop):
    shop.project(sandbox.root, "alpha")
    (sandbox.root / "alpha/extra.py").write_text("")
    sandbox.edit("alpha/__init__.py", "from", "import alpha.extra\nfrom")
    assert sandbox.build()["build"]["verified"]
    before = state(sandbox)
    (sandbox.root / "alpha/extra.py").unlink()
    finding = sandbox.refusal()
    assert state(sandbox) == before
    result = sandbox.build("--waive", finding["id"])["build"]
    assert result["installed"] and not result["verified"]


@pytest.mark.parametrize("setuptools", [None, pytest.param("59.6.0", marks=pytest.mark.slow)])
def test_develop_takes_the_place_of_an_installed_copy_and_back(sandbox, shop, setuptools):
    if setuptools:
        sandbox.borrow(lambda name: name.startswith("pip"))
        subprocess.run([sandbox.python, "-m", "pip", "install", "wheel", f"setuptools=={setuptools}"], check=True)
    shop.project(sandbox.root, "alpha")
    for options, home in [([], sandbox.site), (["--develop"], sandbox.root), ([], sandbox.site)]:
        assert sandbox.build(*options)["build"]["verified"]
        assert sandbox.evaluate("alpha", "alpha.__file__") == str(home / "alpha/__init__.py")


@pytest.mark.parametrize(
    ("code", "outcome"),
    [
        ("import absent_dependency", "not tried"),
        ("try: import absent_dependency\nexcept ImportError: raise RuntimeError('install it')", "not tried"),
        ("raise RuntimeError('Found no NVIDIA driver on your system')", "not tried"),
        ("from ..alpha import x", "not tried"),
        ("import _C", "failed"),
        ("from alpha import gone", "failed"),
    ],
)
def test_every_top_level_package_is_imported(sandbox, shop, code, outcome):
    shop.project(sandbox.root, "alpha")
    for name, text in [("second", code), ("tests", "raise SystemExit")]:
        (sandbox.root / name).mkdir()
        (sandbox.root / name / "__init__.py").write_text(text)
    sandbox.edit("setup.py", 'packages=["alpha"]', 'packages=["alpha", "second", "tests"]')
    result = sandbox.build("--no-fix", status=int(outcome == "failed"))
    assert outcomes(result)["import second"] == outcome and "import tests" not in outcomes(result)
    assert (result["build"]["installed"], result["build"]["verified"]) == (outcome != "failed", False)


def test_a_module_whose_init_function_has_another_name_fails(sandbox, shop):
    shop.project(sandbox.root, "alpha")
    (sandbox.root / "alpha/__init__.py").write_text("")
    sandbox.edit("setup.py", "alpha._C", "alpha._renamed")
    result = sandbox.build(status=1)
    assert "PyInit__renamed" in result["build"]["trials"][-1]["detail"] and not result["build"]["installed"]


@needs_nvcc
def test_one_file_with_code_for_the_gpu_does_not_vouch_for_the_others(sandbox, shop):
    shop.project(sandbox.root, "alpha")
    for arch in ("75", "90"):
        (sandbox.root / f"{arch}.cu").write_text(f"__global__ void kernel{arch}() {{}}")
        code = f"-gencode=arch=compute_{arch},code=sm_{arch}"
        sandbox.run("nvcc", "-c", "-Xcompiler=-fPIC", code, f"{arch}.cu", cwd=sandbox.root)
        (sandbox.root / f"{arch}.cu").unlink()
    folder = os.path.dirname(os.path.realpath(shutil.which("nvcc"))) + "/../lib64"
    sandbox.edit(
        "setup.py",
        "include_dirs",
        f"extra_objects=['75.o', '90.o'], libraries=['cudart_static'], library_dirs=['{folder}'], include_dirs",
    )
    for arch, outcome in [("9.0", "not tried"), ("7.5", "passed"), ("7.5;9.0", "passed")]:
        result = sandbox.build("--wheel", "--arch", arch)
        assert (outcomes(result)["GPU code"], result["build"]["verified"]) == (outcome, outcome == "passed")


@pytest.fixture
def small(pytorch):
    pytorch.edit("CMakeLists.txt", "RANGE 1 24", "RANGE 1 1")
    return pytorch


def test_torch_is_replaced_only_after_a_yes_or_from_the_same_tree(small):
    shop = Shop(small)
    shutil.rmtree(small.site / "torch")
    shutil.rmtree(small.site / "torch-2.6.0+cpu.dist-info")
    shop.wheel("torch", "2.5.0", files={"torch/version.py": "__version__ = '2.5.0'\ncuda = None\n"})
    pip_install(small, "torch")
    before = state(small)
    assert small.refusal()["summary"] == "this build would replace the installed torch 2.5.0"
    assert not (small.root / "build").exists()
    (small.folder / "list.txt").write_text(small.root.as_uri() + "\n")
    assert small.refusal("-r", small.folder / "list.txt", "--yes")["id"] == "requirement-replaces-torch"
    assert small.build("--wheel")["build"]["verified"] and state(small) == before
    assert small.build("--yes")["build"]["verified"]
    assert small.build()["build"]["verified"] and shop.installed() == ["torch-2.6.0"]


@pytest.mark.parametrize(
    ("test", "good", "bad"),
    [
        ("LAPACK", "def inverse(diagonal):", "def inverse(diagonal):\n    raise RuntimeError('no LAPACK')"),
        ("NumPy", "def numpy(self):", "def numpy(self):\n        raise RuntimeError('no NumPy')"),
        ("an optimiser step", "-= self.rate", "+= self.rate"),
    ],
)
def test_torch_must_do_what_its_users_need(small, test, good, bad):
    small.edit("torch/__init__.py", good, bad)
    result = small.build("--no-fix", status=1)
    assert [name for name, outcome in outcomes(result).items() if outcome == "failed"] == [test]
    assert not list(small.site.glob("torch*"))


def test_a_torch_that_lacks_its_dependency_is_not_verified(small):
    shop = Shop(small)
    shop.wheel("algebra")
    small.edit("torch/__init__.py", "def step(self):", "def step(self):\n        import algebra")
    small.edit("setup.py", 'name="torch",', 'name="torch", install_requires="algebra",')
    shutil.rmtree(small.site / "torch")
    shutil.rmtree(small.site / "torch-2.6.0+cpu.dist-info")
    result = small.build()
    assert result["build"]["installed"] and outcomes(result)["an optimiser step"] == "not tried"
    (small.site / "torch/version.py").write_text("__version__ = '2.6.0'\ncuda = None\n")
    assert outcomes(small.command("verify", "torch", status=1))["an optimiser step"] == "failed"
    assert small.build("--yes", PIP_NO_INDEX="1", PIP_FIND_LINKS="")["build"]["installed"]
    assert "algebra-1.0" not in shop.installed()
    assert small.build("--yes")["build"]["verified"] and "algebra-1.0" in shop.installed()


def test_a_torch_that_pins_an_older_dependency_is_installed_although_the_index_is_down(small):
    shop = Shop(small)
    shop.record("algebra", "2.0")
    for folder in small.site.glob("torch*"):
        shutil.rmtree(folder)
    small.edit("setup.py", 'name="torch",', 'name="torch", install_requires="algebra==1.0",')
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        index = f"http://127.0.0.1:{closed.getsockname()[1]}"
        result = small.build("--yes", PIP_NO_INDEX="0", PIP_INDEX_URL=index, PIP_RETRIES="1")
    assert result["build"]["verified"] and "algebra-2.0" in shop.installed()


@pytest.mark.parametrize("generator", ["Ninja", "Unix Makefiles"])
def test_a_cmake_project_is_judged_by_what_it_links(sandbox, shop, generator):
    (sandbox.root / "a.c").write_text("int a(void) { return 1; }")
    (sandbox.root / "stray.so").write_text("not a library")
    start = "cmake_minimum_required(VERSION 3.18)\nproject(p C)\n"
    versioned = "add_library(ops SHARED a.c)\nset_target_properties(ops PROPERTIES VERSION 1.2)"
    for targets, made in [(versioned, "libops.so.1.2"), ("add_library(ops STATIC a.c)", "libops.a")]:
        (sandbox.root / "CMakeLists.txt").write_text(start + targets)
        result = sandbox.build(CMAKE_GENERATOR=generator)["build"]
        assert result["artifacts"] == [str(sandbox.root / "build" / made)]
        assert result["verified"] == (made != "libops.a")
