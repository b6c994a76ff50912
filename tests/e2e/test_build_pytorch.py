"""PyTorch's three build eras, on stand-ins of the same shape with the real CMake, Ninja, Make and backends."""

import shutil
from pathlib import Path

import pytest
from sandbox import needs_nvcc

ERAS = ["shell", "setup", "scikit"]


@pytest.mark.parametrize("era", ERAS)
def test_each_era_builds_and_follows_a_changed_variable(sandbox, era):
    sandbox.copy("pytorch", f"eras/{era}")
    first = sandbox.build(USE_DISTRIBUTED="1")["build"]
    assert first["verified"] and first["compiles"] == 25
    assert {"name": "USE_DISTRIBUTED", "state": "passed", "detail": ""} in first["trials"]
    assert Path(first["artifacts"][0]).parent == sandbox.root / "dist"

    second = sandbox.build(USE_DISTRIBUTED="0")["build"]
    assert second["changes"] == ["configuring again, because USE_DISTRIBUTED was 1 and is now 0"]
    assert sandbox.evaluate("torch", "torch.distributed.is_available()") == "0"

    third = sandbox.build()["build"]
    assert (third["changes"], third["compiles"]) == ([], 0)
    assert third["choices"][0]["value"] == "USE_DISTRIBUTED=0"
    assert len(list(sandbox.root.glob("dist/**/*.whl"))) == 3


@needs_nvcc
@pytest.mark.parametrize("era", ERAS)
def test_cuda_silently_off_stops_before_the_first_compile(sandbox, era):
    sandbox.copy("pytorch", f"eras/{era}")
    (sandbox.root / "version.txt").write_text("2.14.0")
    missing = 'message(STATUS "Could NOT find CUDA (missing: CUDA_INCLUDE_DIRS)")'
    sandbox.edit("CMakeLists.txt", "foreach(feature", f"{missing}\nforeach(feature")
    findings = sandbox.build("--arch", "9.0", status=1)["findings"]
    assert [finding["id"] for finding in findings[:2]] == ["cuda-configured-off", "cmake-cannot-find-cuda-headers"]
    assert not list(sandbox.root.glob("build/**/part*.o"))


@pytest.mark.parametrize("era", ERAS)
def test_edits_to_the_cache_survive_a_changed_option(sandbox, era):
    sandbox.copy("pytorch", f"eras/{era}").edit("CMakeLists.txt", "RANGE 1 24", "RANGE 1 2")
    sandbox.build("--wheel")
    sandbox.edit("build/CMakeCache.txt", "CMAKE_CXX_FLAGS:STRING=", 'CMAKE_CXX_FLAGS:STRING=-DMINE="a b"')
    assert sandbox.build("--wheel")["build"]["compiles"] == 3
    assert sandbox.build("--wheel", BUILD_TEST="0")["build"]["compiles"] == 0
    assert 'CMAKE_CXX_FLAGS:STRING=-DMINE="a b"\n' in (sandbox.root / "build/CMakeCache.txt").read_text()
    if era == "setup":
        changes = sandbox.build("--wheel", CXXFLAGS="-DNEWER")["build"]["changes"]
        assert changes[1] == "the new options replace your edits to CMAKE_CXX_FLAGS"
        assert "CMAKE_CXX_FLAGS:STRING=-DNEWER\n" in (sandbox.root / "build/CMakeCache.txt").read_text()


def test_an_edit_that_mends_a_failed_configuration_is_kept(pytorch):
    needs = 'set(WHERE "" CACHE PATH "")\nif(NOT WHERE)\nmessage(FATAL_ERROR "set WHERE")\nendif()'
    pytorch.edit("CMakeLists.txt", "foreach(number RANGE 1 24)", f"{needs}\nforeach(number RANGE 1 1)")
    pytorch.refusal("--wheel")
    pytorch.edit("build/CMakeCache.txt", "WHERE:PATH=", "WHERE:PATH=/opt")
    assert pytorch.build("--wheel")["build"]["verified"]


def test_lapack_or_numpy_that_was_not_found_stops_before_the_first_compile(pytorch):
    lacking = """file(WRITE ${PROJECT_SOURCE_DIR}/aten/src/ATen/Config.h "#define AT_BUILD_WITH_LAPACK() 0")
        set(USE_NUMPY OFF CACHE BOOL "" FORCE)"""
    pytorch.edit("CMakeLists.txt", "foreach(number RANGE 1 24)", f"{lacking}\nforeach(number RANGE 1 1)")
    findings = pytorch.build("--wheel", "--yes", status=1)["findings"]
    assert [finding["id"] for finding in findings] == ["lapack-not-configured", "numpy-not-configured"]
    assert not list(pytorch.root.glob("build/**/part*.o"))
    assert pytorch.build("--wheel", "--waive", "lapack-not-configured", USE_NUMPY="0")["build"]["compiles"] == 2


def test_a_feature_that_was_asked_for_is_never_dropped(pytorch):
    finding = pytorch.refusal(USE_MAGMA="1")
    assert finding["id"] == "feature-configured-off"
    assert finding["fixes"][1]["commands"][-1].startswith("USE_MAGMA=0 torchmake build")
    assert pytorch.build(USE_MAGMA="")["build"]["verified"]


def test_the_stock_command_recompiles_nothing_afterwards(pytorch):
    pytorch.build()
    assert "Building CXX" not in pytorch.stock_build()
    (pytorch.root / "aten/dot.cpp").touch()
    assert pytorch.stock_build().count("Building CXX") == 1


def test_a_tree_that_the_stock_command_built_keeps_its_objects_and_options(pytorch):
    pytorch.stock_build(USE_DISTRIBUTED="0")
    for _ in range(2):
        assert "Building CXX" not in Path(pytorch.build("--yes")["build"]["log"]).read_text()
    assert pytorch.evaluate("torch", "torch.distributed.is_available()") == "0"
    pytorch.build(USE_DISTRIBUTED="1")
    assert pytorch.evaluate("torch", "torch.distributed.is_available()") == "1"


def test_a_copied_tree_does_not_build_the_original(pytorch):
    pytorch.build()
    pytorch.root = Path(shutil.copytree(pytorch.root, pytorch.folder / "copy"))
    pytorch.edit("aten/dot.cpp", "left * right", "left + right")
    assert "the product is wrong" in pytorch.refusal("--yes")["summary"]


def test_a_large_rebuild_is_explained_first(pytorch):
    pytorch.build()
    (pytorch.root / "aten/common.h").write_text("#include <cstdint>\n")
    said = pytorch.torchmake("build", pytorch.root, "--python", pytorch.venv, env=pytorch.environment).stderr
    assert "25 finished steps must run again, all because" in said and "aten/common.h changed" in said


def test_a_failure_shows_the_step_and_not_the_traceback(pytorch):
    pytorch.edit("aten/dot.cpp", "left * right", "left * rihgt")
    result = pytorch.build(status=1)
    evidence = result["findings"][0]["evidence"][0]
    assert "rihgt" in evidence["text"]
    log = Path(result["build"]["log"]).read_text()
    assert "rihgt" in log.split("\n")[evidence["line"] - 1] and "Traceback" in log


def test_a_finished_build_that_does_not_import_fails(pytorch):
    pytorch.edit("aten/dot.cpp", "return DISTRIBUTED;", "int gone(); return gone();")
    assert "undefined symbol" in pytorch.refusal()["evidence"][0]["text"]


def test_develop_runs_from_the_tree_unless_another_torch_hides_it(pytorch):
    assert "another copy" in pytorch.refusal("--develop")["summary"]
    pytorch.borrow(lambda name: not name.startswith("torch"))
    assert pytorch.build("--develop")["build"]["verified"]
    assert pytorch.evaluate("torch", "torch.__file__") == str(pytorch.root / "torch/__init__.py")


def test_wheel_verifies_and_installs_nothing(pytorch):
    result = pytorch.build("--wheel")["build"]
    assert result["verified"] and not result["installed"]
    assert not list(pytorch.site.glob("torch*"))


def test_a_dry_run_changes_nothing_and_its_commands_work(pytorch):
    before = pytorch.files()
    commands = pytorch.build("--dry-run", "--jobs", "3", USE_DISTRIBUTED="0", MAX_JOBS="7")["build"]["commands"]
    assert pytorch.files() == before and "export MAX_JOBS=3" in commands
    pytorch.run("sh", "-ec", "\n".join(commands))
    assert pytorch.evaluate("torch", "torch.distributed.is_available()") == "0"


def test_compiles_go_through_ccache(pytorch):
    if not shutil.which("ccache"):
        pytest.skip("there is no ccache")
    pytorch.build("--wheel")
    pytorch.command("clean")
    pytorch.build("--wheel")
    assert "direct_cache_hit\t25" in pytorch.run("ccache", "--print-stats")


def test_submodules_are_fetched_only_after_a_yes(pytorch):
    pytorch.environment.update(GIT_ALLOW_PROTOCOL="file")
    git = "git -c user.name=test -c user.email=test@localhost"
    script = f"""mv third_party/gloo ../gloo; (cd ../gloo; git init -q; git add -A; {git} commit -qm first)
        git init -q; git submodule -q add "$PWD/../gloo" third_party/gloo; git add -A; {git} commit -qm first
        git clone -q . ../clone"""
    pytorch.run("sh", "-ec", script, cwd=pytorch.root)
    pytorch.root = pytorch.folder / "clone"
    assert pytorch.refusal()["family"] == "checkout"
    assert "third_party/gloo/CMakeLists.txt" not in pytorch.files()
    assert pytorch.build("--yes")["build"]["changes"] == ["fetched the missing submodules"]
