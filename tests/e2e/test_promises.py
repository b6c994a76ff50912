"""What holds whatever the names, streams and probes are like. Kills and full disks are in test_build_faults.py."""

import os
import re
import shutil
import signal
import subprocess

import pytest
from sandbox import contents, wait_until

# CMake and Ninja can build below the first name. Nothing can below the second, which must still stay text.
ODD = os.fsdecode(b"-n 'q' `touch ran` ``` #\xff\x1bc")
HOSTILE = "-rf \\'\" $(touch ran); `touch ran` !x\n::error::x\n```\x1b]0;title\x07\u202e\udcff\x1b["
UNSAFE = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202e]")
READ_ONLY = [("env",), ("check",), ("plan",), ("explain", "--here", "build.log"), ("inspect", "/bin/sh")]
DRY_RUNS = [("build", "--dry-run"), ("clean", "--dry-run")]


@pytest.fixture
def small(pytorch):
    pytorch.edit("CMakeLists.txt", "RANGE 1 24", "RANGE 1 2")
    return pytorch


@pytest.fixture
def tree(small):
    with small.users_work():
        yield small


def finish(sandbox, *arguments, status=0, **options):
    """Both streams of a command."""
    process = sandbox.start(*arguments, **{"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options})
    out, err = (text.decode() if text else "" for text in process.communicate(timeout=600))
    assert status is None or process.returncode == status, out + err
    return out, err


def move(sandbox, name):
    sandbox.root = sandbox.root.rename(sandbox.folder / name)


def test_a_tree_with_an_odd_name_builds_resumes_and_cleans(small):
    move(small, ODD)
    with small.users_work():
        assert not UNSAFE.search("".join(finish(small, "build")))
        again = small.build()["build"]
        assert (again["compiles"], again["changes"]) == (0, [])
        launcher = small.root / "build/.torchmake/bin/launch"
        assert small.run(launcher, "printf", "%s", "$(x) '") == "$(x) '"
        assert not UNSAFE.search(finish(small, "clean")[0])
        assert not list(small.root.rglob("*.o"))
    assert not list(small.folder.rglob("ran"))


def test_the_commands_for_a_hostile_name_lead_to_it(small):
    move(small, HOSTILE)
    with small.users_work():
        out, err = finish(small, "build", "--dry-run", env={**small.environment, "CFLAGS": HOSTILE})
        assert not UNSAFE.search(out + err)
        assert "path-confuses-build-tools" in out
        setting = "\n".join(line for line in out.splitlines() if line.startswith(("cd ", "export ")))
        shown = subprocess.check_output(["bash", "-ec", setting + '\nprintf %s "$PWD$CFLAGS"'], cwd=small.folder)
        assert os.fsdecode(shown) == f"{small.root}{HOSTILE}"
    assert not list(small.folder.rglob("ran"))


@pytest.mark.parametrize("form", ["text", "markdown", "github"])
def test_hostile_text_in_a_log_or_a_checkout_stays_text(small, form):
    move(small, HOSTILE)
    line = HOSTILE.replace("\n", "\r")
    (small.root / HOSTILE).write_bytes(os.fsencode(f"a.cpp:1:1: error: ``` <img src=x> {line}\n"))
    (small.root / ".gitmodules").write_bytes(os.fsencode('[submodule "a"]\npath = ```<img>\x1b[2J\xff\n'))
    for command in ["explain", f"./{HOSTILE}"], ["check"], ["build", "--dry-run"]:
        out, err = finish(small, *command, "--format", form, status=1)
        assert not UNSAFE.search(out + err)
        assert not re.search(r"^\s*::error::x", out + err, re.MULTILINE)
        if form == "markdown":
            outside_fences = re.sub(r"(?ms)^(```+)\n.*?^\1$", "", out)
            assert not re.search(r"(?<!\\)[`<]", outside_fences)
    assert not list(small.folder.rglob("ran"))


def test_commands_that_only_read_change_nothing_and_run_nothing_of_the_checkouts(small):
    trap = small.program("trap", f"touch '{small.folder}/ran'")
    (small.root / "build.log").write_text("a.cpp:1:1: error: $(trap)\n")
    (small.root / ".gitattributes").write_text("* filter=trap diff=trap\n")
    (small.root / ".gitmodules").write_text('[submodule "a"]\npath = third_party/gloo\nupdate = !trap\n')
    for name in ["setup", "sitecustomize", "json", "os", "sysconfig", "pip", "setuptools", "torch/__init__"]:
        (small.root / f"{name}.py").write_text(f"open('{small.folder}/ran', 'w')")
    with small.users_work():
        config = small.root / ".git/config"
        own_config = config.read_text()
        for hook in ["post-index-change", "reference-transaction", "fsmonitor-watchman"]:
            shutil.copy(trap, small.root / ".git/hooks" / hook)
        for key in ["core.fsmonitor", "core.pager", "filter.trap.clean", "diff.trap.textconv", "diff.external"]:
            small.run("git", "config", key, trap, cwd=small.root)
        for name in ["home", "tmp"]:
            (small.folder / name).mkdir()
        small.environment.update(HOME=str(small.folder / "home"), TMPDIR=str(small.folder / "tmp"), PYTHONPATH=".")
        before = contents(small.folder)
        for command in READ_ONLY + DRY_RUNS:
            assert "torchmake: " not in finish(small, *command, status=None)[1]
            assert set(contents(small.folder).items()) ^ set(before.items()) == set(), command
        config.write_text(own_config)
        del small.environment["PYTHONPATH"]


def test_a_lock_that_is_a_link_is_not_written_through(tree):
    (tree.root / "build/.torchmake").mkdir()
    (tree.root / "build/.torchmake/lock").symlink_to(tree.root / "untracked.txt")
    assert "lock" in tree.command("clean", status=1)["error"]


HANGS = {
    "waits": "exec sleep 1001",
    "ignores TERM": "trap '' TERM INT HUP; sleep 1001",
    "leaves a child on its pipe": "sleep 1001 &",
}


def test_hung_probes_become_unknown_facts_and_are_ended(tree):
    for name, script in zip(["nvidia-smi", "cmake", "ninja"], HANGS.values()):
        tree.program(name, script)
    facts = tree.command("env")["facts"]
    assert "python.version" in facts
    assert not {"gpu.count", "driver.version", "cmake.version", "ninja.version"} & facts.keys()
    wait_until(lambda: not tree.processes())


@pytest.mark.slow
@pytest.mark.parametrize("name", ["nvidia-smi", "nvcc", "ccache", "git", "ld", "ldconfig", "squeue"])
@pytest.mark.parametrize("hang", HANGS)
def test_no_hung_probe_keeps_a_build_from_deciding(small, name, hang):
    small.program(name, HANGS[hang])
    small.environment["SLURM_JOB_ID"] = "1"
    assert "".join(finish(small, "build", "--dry-run", status=None))
    wait_until(lambda: not small.processes())


@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGKILL])
def test_a_hung_probe_does_not_outlive_the_command(tree, sent):
    tree.program("nvidia-smi", HANGS["ignores TERM"])
    env = tree.start("env")
    wait_until(lambda: "sleep 1001 " in tree.processes())
    env.send_signal(sent)
    assert env.wait() == (130 if sent == signal.SIGINT else -sent)
    wait_until(lambda: not tree.processes())


def test_two_builds_share_one_cache(small):
    small.edit("CMakeLists.txt", "RANGE 1 2", "RANGE 1 6")
    small.environment["CCACHE_DIR"] = str(small.folder / "ccache")
    roots = [shutil.copytree(small.root, small.folder / name) for name in ["second", "third"]]
    with small.users_work():
        builds = [small.start("build", "--wheel", root) for root in [small.root, roots[0]]]
        assert [build.wait() for build in builds] == [0, 0]
        assert small.build("--wheel", roots[1])["build"]["time"]["cache"]["hits"] == 7
    assert not list((small.folder / "cache").rglob("*.part"))


def test_a_result_that_cannot_be_written(tree):
    reader, closed_pipe = os.pipe()
    os.close(reader)
    with open("/dev/full", "w") as full:
        for command in [("env",), ("clean", "--dry-run", "--json")]:
            assert finish(tree, *command, stdout=closed_pipe) == ("", "")
            assert "No space left" in finish(tree, *command, stdout=full, status=1)[1]
            assert "not be written" in finish(tree, *command, preexec_fn=lambda: os.close(1), status=1)[1]
        finish(tree, "explain", "absent", stdout=full, stderr=full, status=2)
    os.close(closed_pipe)


def test_a_build_outlasts_its_reader(tree):
    build = tree.start("build", "--wheel", stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    assert any(line.startswith(b"log ") for line in build.stdout)
    build.stdout.close()
    assert build.wait() == 0
    assert list(tree.root.glob("dist/torch-*.whl"))


@pytest.mark.parametrize("how", ["full", "closed"])
def test_a_build_needs_no_stream_for_its_commentary(tree, how):
    with open("/dev/full", "w") as full:
        options = {"stderr": full} if how == "full" else {"preexec_fn": lambda: [os.close(0), os.close(2)]}
        assert "built and verified" in finish(tree, "build", "--wheel", **options)[0]
    assert "project " not in (tree.root / "build/.torchmake/lock").read_text()


@pytest.mark.parametrize("home", [None, "/proc/self/absent"], ids=["none", "read-only"])
def test_a_bare_environment(small, home):
    """With the C locale, which Python is kept from overriding, and a TMPDIR that has gone."""
    move(small, "größe")
    bare = {"PATH": os.environ["PATH"], "LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "TMPDIR": "/absent"}
    bare.update(USE_CUDA="0", SCRATCH=str(small.folder), **({"HOME": home} if home else {}))
    (small.root / "build.log").write_text("größe.cpp:1:1: error: ‘x’ was not declared in this scope\n")
    with small.users_work():
        assert "größe.cpp" in finish(small, "explain", "build.log", env=bare, status=1)[0]
        for command in ["check", "toolchains"]:
            finish(small, command, env=bare)
        assert "installed and verified" in finish(small, "build", env=bare)[0]


@pytest.mark.parametrize("then", [signal.SIGCONT, signal.SIGKILL])
def test_ctrl_z_pauses_the_compilers(tree, then):
    gate = tree.folder / "gate"
    os.mkfifo(gate)
    compiler = tree.program("held++", f"""case "$*" in *dot.cpp) cat '{gate}' ;; esac; exec c++ "$@\"""")
    tree.environment.update(CXX=str(compiler), USE_CCACHE="0")
    # As a shell starts a job.
    build = tree.start("build", "--wheel", preexec_fn=os.setpgrp)
    wait_until(lambda: f"cat {gate} " in tree.processes())
    build.send_signal(signal.SIGTSTP)
    assert os.WSTOPSIG(os.waitpid(build.pid, os.WUNTRACED)[1]) == signal.SIGTSTP
    wait_until(lambda: all("--guard" in command for command in tree.processes(awake=True)))
    build.send_signal(then)
    if then == signal.SIGCONT:
        gate.write_text("")
    assert build.wait() == (0 if then == signal.SIGCONT else -then)
    wait_until(lambda: not tree.processes())
