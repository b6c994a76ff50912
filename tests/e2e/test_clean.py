"""`clean` removes what builds made, and nothing of the user's."""

import pytest

USER_FILES = ["env/keep", "log/run.txt", "weights.bin", "build/notes.txt", "torch/lib/vendor.so", "torch/include/my.h"]


def add(sandbox, *names):
    for name in names:
        (sandbox.root / name).parent.mkdir(parents=True, exist_ok=True)
        (sandbox.root / name).write_text("mine")


@pytest.mark.parametrize("in_git", [False, True])
def test_only_outputs_go(pytorch, in_git):
    (pytorch.root / ".gitignore").write_text("build\nenv\nlog\n*.bin\n*.so\n")
    if in_git:
        pytorch.run("sh", "-c", "git init -q && git add -A", cwd=pytorch.root)
    add(pytorch, *USER_FILES)
    pytorch.edit("setup.py", "jobs =", 'open("saved_meanwhile.py", "w").close()\njobs =')
    before = pytorch.files()
    pytorch.build(USE_DISTRIBUTED="0")
    add(pytorch, "build/later.txt", "build/part1.cpp")
    built = pytorch.files()

    assert pytorch.command("clean", "--dry-run")["clean"]["removed"]
    assert pytorch.files() == built
    kept = pytorch.command("clean")["clean"]["kept"]
    assert kept == ["build/later.txt", "build/notes.txt", "build/part1.cpp"]
    wheels = {name for name in built if name.startswith("dist/")}
    assert pytorch.files() == before | set(kept) | wheels | {"saved_meanwhile.py"}
    assert all(choice["topic"] != "reusing" for choice in pytorch.build("--dry-run")["build"]["choices"])


def test_a_tree_that_the_stock_command_built(pytorch):
    pytorch.stock_build()
    add(pytorch, "build/notes.txt")
    pytorch.command("clean")
    left = pytorch.files()
    assert "build/notes.txt" in left
    assert not [name for name in left if name.endswith((".o", ".so", "CMakeCache.txt", ".ninja"))]


def test_a_tracked_file_stays_whatever_its_name(extension):
    add(extension, "build/CMakeCache.txt")
    extension.run("sh", "-c", "git init -q && git add -A", cwd=extension.root)
    assert extension.command("clean")["clean"]["removed"] == []


def test_nothing_goes_if_git_cannot_say_what_is_tracked(extension):
    add(extension, "build/CMakeCache.txt")
    extension.run("sh", "-c", "git init -q && git add -A && echo damaged >.git/index", cwd=extension.root)
    assert "nothing was removed" in extension.command("clean", status=1)["error"]
    assert "build/CMakeCache.txt" in extension.files()


def test_a_record_of_a_newer_format_is_refused(pytorch):
    add(pytorch, "build/.torchmake/record.json")
    assert "damaged" in pytorch.build(status=2)["error"]
    (pytorch.root / "build/.torchmake/record.json").write_text('{"format": 2}')
    assert "newer" in pytorch.build(status=2)["error"]
