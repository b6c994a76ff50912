"""What a repair may do, and what it must not. tests/lab holds the failures themselves."""

import json
import shutil

import pytest
from sandbox import GIT


@pytest.fixture
def small(pytorch):
    pytorch.edit("CMakeLists.txt", "RANGE 1 24", "RANGE 1 2")
    pytorch.environment.update(USE_CCACHE="0", GIT_ALLOW_PROTOCOL="file")
    return pytorch


def test_a_repair_is_remembered_and_no_fix_makes_none(small):
    small.edit("aten/dot.cpp", "int left", "int32_t left")
    assert small.refusal("--no-fix")["id"] == "standard-header-not-included"
    done = small.torchmake("build", "--wheel", "--python", small.venv, env=small.environment, cwd=small.root)
    assert done.returncode == 0 and "changed: compiling with -include cstdint" in done.stdout
    # The times cover the pass before the repair too.
    steps = json.loads((small.root / "build/.torchmake/trace.json").read_text())["traceEvents"]
    assert {"failed", "compile"} <= {step["cat"] for step in steps if "dot.cpp" in step["name"]}
    again = small.build("--wheel")["build"]
    assert (again["changes"], again["compiles"]) == ([], 0)
    (small.root / "aten/dot.cpp").touch()
    assert small.build("--wheel", "--no-fix")["build"]["compiles"] == 1


def test_a_stock_tree_gets_the_launcher_after_a_yes_and_keeps_its_options(small):
    small.edit("aten/dot.cpp", "int left", "int32_t left")
    small.run("sh", "-c", '! "$0" setup.py build', small.python, cwd=small.root, USE_DISTRIBUTED="0")
    assert "--yes" in small.refusal()["fixes"][-1]["text"]
    small.build("--yes")
    assert small.evaluate("torch", "torch.distributed.is_available()") == "0"


def test_a_fix_is_tried_once_and_taken_back_if_it_does_not_help(small):
    complain = "echo \"dot.cpp:1:1: error: 'uint8_t' does not name a type\"; exit 1"
    small.program("c++", f'case "$*" in *dot.cpp*) {complain};; esac; exec g++ "$@"')
    changes = small.build(status=1)["build"]["changes"]
    assert [change.split(" -include cstdint")[0] for change in changes] == [
        "compiling with",
        "no longer compiling with",
    ]
    assert "cstdint" not in (small.root / "build/.torchmake/record.json").read_text()


def test_a_variable_of_the_users_changes_only_after_a_yes_and_until_they_speak_again(small):
    before = small.files()
    assert "--yes" in small.refusal(CXX="g++-99")["fixes"][-1]["text"]
    assert not small.build("--dry-run", "--yes", CXX="g++-99")["findings"]
    assert small.files() == before
    assert small.build("--wheel", "--yes", CXX="g++-99")["build"]["changes"][0].startswith("building with no CXX")
    assert small.build("--dry-run", CXX="g++-99")["build"]["changes"] == []
    assert "export CXX=g++" in small.build("--dry-run", CXX="g++")["build"]["commands"]


def test_jobs_are_halved_until_the_compiler_is_no_longer_killed(small):
    kill = 'echo "g++: fatal error: Killed signal terminated program cc1plus"; exit 1'
    small.program("c++", f'case "$*" in *dot.cpp*) [ "$MAX_JOBS" -le 2 ] || {{ {kill}; }};; esac; exec g++ "$@"')
    changes = small.build("--wheel", "--yes", "--jobs", "8")["build"]["changes"]
    assert [change[:24] for change in changes[::2]] == ["building with MAX_JOBS=4", "building with MAX_JOBS=2"]


def test_yes_turns_off_an_optional_part_unless_it_was_asked_for(small):
    failure = "python: No module named peachpy.x86_64"
    with (small.root / "CMakeLists.txt").open("a") as lists:
        lists.write('option(USE_NNPACK "" ON)\nif(USE_NNPACK)\n add_custom_target(nnpack ALL sh ../nnpack.sh)\nendif()')
    (small.root / "nnpack.sh").write_text(f'echo "{failure}"; exit 1')
    assert small.build("--yes", status=1, USE_NNPACK="1")["build"]["changes"] == []
    assert "--yes" in small.refusal(USE_NNPACK="")["fixes"][-1]["text"]
    assert small.build("--wheel", "--yes")["build"]["changes"][0].startswith("building with USE_NNPACK=0")


@pytest.fixture
def behind(small):
    """A checkout whose gloo lacks the header that its recorded commit has."""
    small.edit("aten/dot.cpp", '"common.h"', '"../third_party/gloo/new.h"')
    script = f"""mv third_party/gloo ../gloo; cd ../gloo; git init -q; git add -A; {GIT} commit -qm first
        touch new.h; git add -A; {GIT} commit -qm second; cd ../project
        git init -q; git submodule -q add "$PWD/../gloo" third_party/gloo; git add -A; {GIT} commit -qm first
        git -C third_party/gloo checkout -q HEAD~"""
    small.run("sh", "-ec", script, cwd=small.root)
    return small


def test_moving_a_submodule_keeps_its_commits_and_edits(behind):
    gloo = behind.root / "third_party/gloo"
    script = f"echo mine >own.txt; git add -A; {GIT} commit -qm own; echo '# edit' >>CMakeLists.txt; git rev-parse HEAD"
    own = behind.run("sh", "-ec", script, cwd=gloo).strip()
    assert behind.build("--wheel", "--yes")["build"]["verified"]
    assert "kept-by-torchmake" in behind.run("git", "branch", "--contains", own, cwd=gloo)
    assert "# edit" in (gloo / "CMakeLists.txt").read_text()


def test_moving_a_submodule_overwrites_no_ignored_file(behind):
    gloo = behind.root / "third_party/gloo"
    behind.edit("aten/dot.cpp", "gloo/new.h", "gloo/absent.h")
    (gloo / ".gitignore").write_text("new.h\n")
    (gloo / "new.h").write_text("// mine")
    assert "No work was lost" in behind.refusal("--yes")["detail"]
    assert (gloo / "new.h").read_text() == "// mine"


def test_the_variables_of_a_git_hook_do_not_turn_git_on_the_project(behind):
    hook = {"GIT_DIR": str(behind.root / ".git"), "GIT_INDEX_FILE": str(behind.root / ".git/index")}
    branches = behind.run("git", "branch", "-v", cwd=behind.root)
    assert behind.build("--wheel", "--yes", **hook)["build"]["verified"]
    assert behind.run("git", "branch", "-v", cwd=behind.root) == branches


def test_a_submodule_whose_fetch_was_interrupted_is_filled(behind):
    behind.run("sh", "-ec", "rm third_party/gloo/* .git/modules/third_party/gloo/index", cwd=behind.root)
    assert behind.build("--wheel", "--yes")["build"]["verified"]
    assert behind.run("git", "status", "--short", cwd=behind.root / "third_party/gloo") == ""


def test_a_commit_that_only_a_submodules_new_address_has(behind):
    script = f"""git clone -q ../gloo ../fork; cd ../fork; {GIT} commit -q --allow-empty -m third
        commit=$(git rev-parse HEAD); cd ../project; git update-index --cacheinfo 160000,$commit,third_party/gloo
        git config -f .gitmodules submodule.third_party/gloo.url "$PWD/../fork" """
    behind.run("sh", "-ec", script, cwd=behind.root)
    assert behind.build("--wheel", "--yes")["build"]["verified"]


def test_a_clone_that_is_linked_in_as_a_submodule_is_not_moved(behind):
    behind.run("git", "checkout", "-q", "HEAD~", cwd=behind.folder / "gloo")
    shutil.rmtree(behind.root / "third_party/gloo")
    (behind.root / "third_party/gloo").symlink_to(behind.folder / "gloo")
    behind.refusal("--yes")
    assert not (behind.folder / "gloo/new.h").exists()


def test_waive_takes_only_known_ids(small):
    assert "no problem has this id" in small.build("--waive", "everything", status=2)["error"]
    small.build("--dry-run", "--waive", "CXX_is_missing,no-cuda-toolkit", CXX="g++-99")


def test_a_finding_that_a_command_reports_can_be_looked_up_and_waived(extension):
    extension.root = extension.root.rename(extension.folder / "a;b")
    problem = "path-confuses-build-tools"
    assert "CMake and Ninja" in extension.torchmake("problems", problem).stdout
    for arguments, is_reported in [([], True), (["--waive", problem], False)]:
        findings = extension.build("--dry-run", *arguments, USE_CUDA="0")["findings"]
        assert (problem in [finding["id"] for finding in findings]) == is_reported


def test_a_warning_that_the_build_proved_wrong_is_not_repeated_at_its_end(small):
    shutil.rmtree(small.root / "third_party/gloo")
    environment = {**small.environment, "USE_SYSTEM_LIBS": "1"}
    done = small.torchmake("build", "--wheel", "--python", small.venv, env=environment, cwd=small.root)
    assert "built and verified" in done.stdout
    assert "USE_SYSTEM_LIBS" in done.stderr and "USE_SYSTEM_LIBS" not in done.stdout
