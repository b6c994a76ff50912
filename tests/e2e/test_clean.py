"""`clean` removes what builds made, and nothing of the user's."""

import shutil

import pytest
from sandbox import GIT, contents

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


@pytest.fixture
def small(pytorch):
    pytorch.edit("CMakeLists.txt", "RANGE 1 24", "RANGE 1 2")
    return pytorch


def configure(sandbox, source, build, generator="Ninja"):
    sandbox.run("cmake", "-G", generator, "-S", source, "-B", build)
    sandbox.run("cmake", "--build", build)


def test_files_that_look_like_outputs_and_appear_during_a_build_stay(small):
    mine = ["torch/version.py", "torch/mine.so", "build/notes.o", "build/CMakeFiles/notes.txt", "a.egg-info/PKG-INFO"]
    mine += ["build/lib.linux-x86_64-3.7/config.py", "build/old/CMakeCache.txt", "compile_commands.json"]
    save = (
        f"for name in {mine}:\n    os.makedirs('./' + os.path.dirname(name), exist_ok=True); open(name, 'w').write('#')"
    )
    small.edit("setup.py", "jobs =", f"{save}\njobs =")
    before = small.files()
    small.build("--wheel")
    small.command("clean")
    assert {name for name in small.files() if not name.startswith("dist/")} == before | set(mine)


def test_an_edited_output_stays_even_after_another_build(small):
    generate = "add_custom_command(OUTPUT table.h COMMAND touch table.h)\nadd_custom_target(table ALL DEPENDS table.h)"
    small.edit("CMakeLists.txt", "add_library", f"{generate}\nadd_library")
    small.build("--wheel")
    add(small, "build/table.h")
    (small.root / "aten/dot.cpp").write_text((small.root / "aten/dot.cpp").read_text() + "// edited\n")
    small.build("--wheel")
    assert small.command("clean")["clean"]["kept"] == ["build/table.h"]


def test_what_make_built_goes_but_not_what_a_repository_below_tracks(small):
    before = small.files()
    configure(small, small.root, small.root / "build", "Unix Makefiles")
    script = f"git init -q; git add -f torch_cpu.dir/link.txt; {GIT} commit -qm first"
    small.run("sh", "-ec", script, cwd=small.root / "build/CMakeFiles")
    small.command("clean")
    assert {name for name in small.files() - before if "/.git/" not in name} == {
        "build/CMakeFiles/torch_cpu.dir/link.txt"
    }


def test_a_linked_build_folder_loses_only_what_was_built_for_this_tree(sandbox):
    small = sandbox.copy("pytorch", "eras/scikit")
    small.edit("CMakeLists.txt", "RANGE 1 24", "RANGE 1 2")
    shared, other = small.folder / "shared", shutil.copytree(small.root, small.folder / "other")
    configure(small, other, shared / "theirs")
    (shared / "empty").mkdir()
    theirs = contents(shared)
    (small.root / "build").symlink_to(shared)
    (other / "build").symlink_to(shared)
    small.build("--wheel")
    built = contents(shared)
    assert small.command("clean", other)["clean"]["removed"] != []
    assert built.keys() - contents(shared).keys() <= theirs.keys()

    configure(small, other, shared / "theirs")
    theirs = contents(shared / "theirs")
    small.command("clean")
    assert contents(shared) == theirs and (shared / "empty").is_dir()


def test_an_editable_build_loses_its_module_and_no_other(extension):
    add(extension, "libs/other.so")
    before = extension.files()
    extension.build("--develop")
    extension.command("clean")
    assert {name for name in extension.files() if "__pycache__" not in name} == before


def test_a_tracked_file_stays_whatever_its_name(extension):
    add(extension, "build/.torchmake/build.log")
    (extension.root / "build/CMakeCache.txt").write_text("# This is the CMakeCache file.")
    extension.run("sh", "-c", "git init -q && git add -A", cwd=extension.root)
    before = extension.files()
    extension.command("clean")
    assert extension.files() == before


def test_nothing_goes_if_git_cannot_say_what_is_tracked(extension):
    (extension.root / "build").mkdir()
    (extension.root / "build/CMakeCache.txt").write_text("# This is the CMakeCache file.")
    extension.run("sh", "-c", "git init -q && git add -A && echo damaged >.git/index", cwd=extension.root)
    assert "nothing was removed" in extension.command("clean", status=1)["error"]
    assert "build/CMakeCache.txt" in extension.files()


def test_a_record_of_a_newer_format_is_refused(pytorch):
    add(pytorch, "build/.torchmake/record.json")
    assert "damaged" in pytorch.build(status=2)["error"]
    (pytorch.root / "build/.torchmake/record.json").write_text('{"format": 2}')
    assert "newer" in pytorch.build(status=2)["error"]
