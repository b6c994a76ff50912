"""inspect, on files that the real compilers make here."""

import random
import shutil
import struct
import subprocess
import zipfile

import binutils
import pytest

SOURCE = """
#include <string>
extern std::string prefix;
std::string name(const char *text) { return prefix + text; }
"""
KERNEL = "__global__ void fill(float *out) { *out = 1; }\n"


def run(folder, command):
    subprocess.run(command.split(), cwd=folder, check=True)


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    folder = tmp_path_factory.mktemp("host code")
    (folder / "name.cpp").write_text(SOURCE)
    run(folder, "g++ -g -fPIC -c name.cpp -o name.o")
    run(folder, "g++ -D_GLIBCXX_USE_CXX11_ABI=0 -fPIC -c name.cpp -o old_abi_with_a_long_name.o")
    run(folder, "g++ -shared name.o -o libname.so")
    run(folder, "ar rcs libname.a name.o old_abi_with_a_long_name.o")
    with zipfile.ZipFile(folder / "name.whl", "w", zipfile.ZIP_DEFLATED) as wheel:
        wheel.writestr("name/__init__.py", "")
        wheel.write(folder / "libname.so", "name/libname.so")
        wheel.writestr("name/helper.dll", b"MZ\x90\0")
    return folder


@pytest.fixture(scope="module")
def kernels(tmp_path_factory):
    if not shutil.which("nvcc"):
        pytest.skip("there is no nvcc")
    folder = tmp_path_factory.mktemp("kernels")
    (folder / "fill.cu").write_text(KERNEL)
    (folder / "other.cu").write_text(KERNEL.replace("fill", "other"))
    targets = "-gencode arch=compute_80,code=sm_80 -gencode arch=compute_86,code=compute_86"
    run(folder, f"nvcc -Xcompiler -fPIC -c fill.cu {targets}")
    run(folder, "nvcc -Xcompiler -fPIC -dc other.cu -gencode arch=compute_90a,code=sm_90a")
    run(folder, "g++ -shared fill.o -o libfill.so")
    run(folder, "ar rcs libboth.a fill.o other.o")
    return folder


def inspect(torchmake, *arguments, **options):
    return torchmake.json("inspect", *arguments, **options)["files"][0]


def test_a_library_agrees_with_readelf(torchmake, host):
    file = inspect(torchmake, host / "libname.so")
    assert binutils.differences(file, binutils.by_readelf(host / "libname.so")) == {}
    assert "libstdc++.so.6" in file["libraries"]
    assert (file["kind"], file["cubin"], file["needs"]["cxx11_abi"]) == ("shared library", [], "1")


def test_the_string_abi_is_told(torchmake, host):
    assert inspect(torchmake, host / "old_abi_with_a_long_name.o")["needs"]["cxx11_abi"] == "0"
    assert inspect(torchmake, host / "libname.a")["needs"]["cxx11_abi"] == "both"


def test_the_oldest_linker_follows_what_the_object_uses(torchmake, host):
    if inspect(torchmake, host / "name.o")["processors"] != ["x86_64"]:
        pytest.skip("these relocations are x86-64's")
    assert inspect(torchmake, host / "libname.a")["needs"]["binutils"] == "2.26"
    run(host, "g++ -fPIC -Wa,-mrelax-relocations=no -c name.cpp -o plain.o")
    assert "binutils" not in inspect(torchmake, host / "plain.o")["needs"]
    run(host, "objcopy --compress-debug-sections=zlib-gabi name.o packed.o")
    assert inspect(torchmake, host / "packed.o")["needs"]["binutils"] == "2.32"


def test_a_wheel_is_its_members_together(torchmake, host):
    wheel = inspect(torchmake, host / "name.whl")
    assert [member["path"] for member in wheel["members"]] == ["name/libname.so"]
    assert wheel["needs"] == inspect(torchmake, host / "libname.so")["needs"]
    assert wheel["unread"] == ["name/helper.dll"]


def test_architectures_are_those_compiled_for(torchmake, kernels):
    library = inspect(torchmake, kernels / "libfill.so")
    assert (library["cubin"], library["ptx"]) == (["8.0"], ["8.6"])
    assert inspect(torchmake, kernels / "libboth.a")["cubin"] == ["8.0", "9.0a"]


def test_architectures_agree_with_cuobjdump(torchmake, kernels):
    if not shutil.which("cuobjdump"):
        pytest.skip("there is no cuobjdump")
    for name in ("fill.o", "other.o", "libfill.so", "libboth.a"):
        assert binutils.differences(inspect(torchmake, kernels / name), binutils.by_cuobjdump(kernels / name)) == {}


@pytest.mark.parametrize(
    ("gpu", "verdict", "status"),
    [("rtx 4090", "runs", 0), ("sm_120", "runs after PTX compilation", 0), ("Tesla T4", "will not run", 1)],
)
def test_a_gpu_gets_a_verdict(torchmake, kernels, gpu, verdict, status):
    assert inspect(torchmake, "--gpu", gpu, kernels / "libfill.so", status=status)["verdicts"][0]["verdict"] == verdict


def test_a_verdict_names_the_code_that_is_missing(torchmake, kernels):
    assert "1 of its 2 fatbins have no code" in torchmake("inspect", kernels / "libboth.a", "--gpu", "8.0").stdout


def test_a_bundled_library_does_not_make_a_wheel_run(torchmake, kernels, tmp_path):
    with zipfile.ZipFile(tmp_path / "ops.whl", "w") as wheel:
        wheel.write(kernels / "other.o", "ops/other.o")
        wheel.write(kernels / "libfill.so", "ops.libs/libfill.so")
    verdict = inspect(torchmake, tmp_path / "ops.whl", "--gpu", "8.0", status=1)["verdicts"][0]
    assert verdict["verdict"] == "will not run"
    assert "ops/other.o" in verdict["reason"]


@pytest.mark.parametrize("name", ["name.o", "libname.so", "libname.a", "name.whl"])
def test_a_file_cut_short_is_refused(torchmake, host, tmp_path, name):
    whole = (host / name).read_bytes()
    for size in (9, 40, 100, len(whole) // 2, len(whole) - 3):
        (tmp_path / name).write_bytes(whole[:size])
        assert "cut short or damaged" in torchmake.json("inspect", tmp_path / name, status=2)["error"]


def test_an_archive_cut_between_members_is_refused(torchmake, host, tmp_path):
    whole = (host / "libname.a").read_bytes()
    (tmp_path / "cut.a").write_bytes(whole[: whole.rindex(b"\x7fELF") - 60])
    assert "cut short" in torchmake.json("inspect", tmp_path / "cut.a", status=2)["error"]


@pytest.mark.parametrize("name", ["name.o", "libname.so", "libname.a"])
def test_random_damage_never_crashes(torchmake, host, tmp_path, name):
    chance = random.Random(name)
    whole = (host / name).read_bytes()
    for _ in range(20):
        damaged = bytearray(whole)
        for _ in range(20):
            damaged[chance.randrange(-2500, 2500)] = chance.choice([0, 0x7F, 0xFF])  # The headers and tables.
        (tmp_path / name).write_bytes(damaged)
        assert torchmake("inspect", tmp_path / name, timeout=20, errors="replace").returncode in (0, 2)


@pytest.mark.parametrize(
    ("content", "reason"),
    [(b"", "is empty"), (b"hello\n", "not a binary"), (b"MZ\x90\0", "Windows"), (b"\xcf\xfa\xed\xfe", "macOS")],
)
def test_another_kind_of_file_is_named(torchmake, tmp_path, content, reason):
    (tmp_path / "file").write_bytes(content)
    assert reason in torchmake.json("inspect", tmp_path / "file", status=2)["error"]


def test_wrong_arguments_are_named(torchmake, host):
    assert "folder" in torchmake.json("inspect", host, status=2)["error"]
    assert "No such file" in torchmake.json("inspect", host / "absent.so", status=2)["error"]
    assert "Voodoo" in torchmake.json("inspect", host / "name.o", "--gpu", "Voodoo", status=2)["error"]


def test_tables_that_would_take_quadratic_time_are_refused(torchmake, host, tmp_path):
    whole = (host / "libname.so").read_bytes()
    table, count = struct.unpack_from("<Q12xH", whole, 0x28)
    headers = {struct.unpack_from("<I", whole, at + 4)[0]: at for at in range(table, table + 64 * count, 64)}

    def refusal(kind, offset, size, more=b""):
        changed = bytearray(whole + more)
        struct.pack_into("<QQ", changed, headers[kind] + 24, offset, size)
        (tmp_path / "lib.so").write_bytes(changed)
        return torchmake.json("inspect", tmp_path / "lib.so", status=2)["error"]

    progbits, dynamic, versions_needed = 1, 6, 0x6FFFFFFE
    assert "its sections overlap" in refusal(progbits, 0, len(whole))
    needed = struct.pack("<QQ", 1, 1) * 1001
    assert "more than 1000 libraries" in refusal(dynamic, len(whole), len(needed), needed)
    # Each entry is both a library whose versions start with itself, and a version.
    chain = struct.pack("<HHIII", 1, 1, 1, 0, 16) * 99 + struct.pack("<HHIII", 1, 1, 1, 0, 0)
    assert "its symbol versions" in refusal(versions_needed, len(whole), len(chain), chain)
