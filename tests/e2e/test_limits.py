"""Input past the limits of docs/reference.md is refused clearly, and what is within them needs little memory."""

import bz2
import gzip
import io
import json
import os
import resource
import subprocess
import tarfile
import zipfile
from pathlib import Path

import pytest

MIB = 1 << 20
ERROR = b"/usr/bin/ld: libm2.a(x.o): unrecognized relocation (0x2a) in section `.text'\n"


def entry(name, kind=tarfile.REGTYPE, target="", **fields):
    info = tarfile.TarInfo(name)
    info.type, info.linkname = kind, str(target)
    for field, value in fields.items():
        setattr(info, field, value)
    return info


def repeated(block, times):
    """gzip streams may be joined, so a bomb costs no time to make."""
    return gzip.compress(block) * times


@pytest.fixture
def unpack(torchmake, tmp_path):
    """Gives the bytes to `build` as an sdist, and returns its complaint. None of them holds a project."""

    def run(data, name="package.tar.gz"):
        (tmp_path / name).write_bytes(data)
        environment = {**os.environ, "XDG_CACHE_HOME": str(tmp_path / "cache")}
        return torchmake.json("build", name, status=2, cwd=tmp_path, env=environment)["error"]

    return run


def tar(*entries):
    """Each file holds one word."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        for info in entries:
            info.size = 4 if info.isreg() else 0
            archive.addfile(info, io.BytesIO(b"evil"))
    return buffer.getvalue()


def test_a_line_of_400_mb_is_explained_in_300_mb(torchmake):
    if torchmake.is_sanitized:
        pytest.skip("ASan reserves terabytes of address space")
    with subprocess.Popen(
        [torchmake.path, "explain", "--json"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (300_000_000, 300_000_000)),
    ) as process:
        for _ in range(400):
            process.stdin.write("“\x1b".encode().ljust(MIB, b"x"))
        printed, _ = process.communicate(b"\n" + ERROR)
    first = json.loads(printed)["findings"][0]
    assert (process.returncode, first["id"], first["evidence"][0]["line"]) == (1, "linker-too-old", 2)


def test_a_compressed_log_may_not_grow_without_end(torchmake, tmp_path):
    (tmp_path / "log").write_bytes(gzip.compress(repeated(b"x" * MIB, 20_000)))
    assert "unpacks to more than 512 MiB" in torchmake.json("explain", tmp_path / "log", status=2)["error"]


def test_a_member_that_is_passed_over_counts_too(torchmake):
    header = entry("core", size=20_000 * MIB).tobuf(tarfile.GNU_FORMAT)
    bomb = gzip.compress(gzip.compress(header) + repeated(bytes(MIB), 20_000))
    assert b"unpacks to more than" in torchmake("explain", input=bomb, text=False).stderr


def test_a_bomb_is_refused_by_its_header(unpack, tmp_path):
    bomb = bz2.compress(entry("zeros", size=4000 * MIB).tobuf()) + bz2.compress(bytes(MIB)) * 4000
    assert "unpacks to more than" in unpack(bomb, "package.tar.bz2")
    assert not list(tmp_path.rglob("zeros"))


def test_the_entries_of_an_archive_are_limited(torchmake, tmp_path):
    (tmp_path / "log").write_bytes(repeated(entry("a", tarfile.DIRTYPE).tobuf() * 1000, 1001))
    assert "more than 1000000 entries" in torchmake.json("explain", tmp_path / "log", status=2)["error"]


def escapes(outside):
    link, hard = tarfile.SYMTYPE, tarfile.LNKTYPE
    return {
        "dots": [entry("a/../../../../../outside/kept")],
        "through a link": [entry("a", link, outside), entry("a/kept")],
        "through a relative link": [entry("a", link, "../../../../outside"), entry("a/new")],
        "a link alone": [entry("build", link, outside)],
        "links that only together lead out": [entry("b", link, "a/.."), entry("a", link, ".")],
        "a link that is moved up": [entry("a/b", link, ".."), entry("c", hard, "a/b")],
        "an absolute hard link": [entry("a", hard, outside / "kept")],
        "a hard link with dots": [entry("a", hard, "../../../../outside/kept")],
        "a hard link through a link": [entry("a", link, outside), entry("b", hard, "a/kept")],
        "a device": [entry("null", tarfile.CHRTYPE, devmajor=1, devminor=3)],
        "a pipe": [entry("setup.py", tarfile.FIFOTYPE)],
        "a deep name": [entry("a/" * 100 + "b")],
        "a long name": [entry(("a" * 200 + "/") * 30 + "b")],
    }


@pytest.fixture
def outside(tmp_path):
    """A folder beside the cache, which must be as it was after the test."""
    folder = tmp_path / "outside"
    folder.mkdir()
    (folder / "kept").write_text("mine")
    before = (folder.stat().st_ctime_ns, (folder / "kept").stat().st_ctime_ns)
    yield folder
    assert (folder.stat().st_ctime_ns, (folder / "kept").stat().st_ctime_ns) == before
    assert (folder / "kept").read_text() == "mine"


@pytest.mark.parametrize("way", escapes(Path()))
def test_an_archive_cannot_leave_its_folder(unpack, tmp_path, outside, way):
    assert "cannot unpack" in unpack(tar(*escapes(outside)[way]))
    assert not list((tmp_path / "cache/torchmake/sources").iterdir())


def test_a_zip_cannot_either(unpack, outside):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("../../../../outside/kept", "evil")
    assert "cannot unpack" in unpack(buffer.getvalue(), "package.zip")


def test_what_stays_inside_is_unpacked(unpack, tmp_path, outside):
    data = tar(
        entry(str(outside / "kept")),
        entry("over", tarfile.SYMTYPE, outside / "kept"),
        entry("over"),
        entry("shut", tarfile.DIRTYPE, mode=0),
        entry("shut/füße", mode=0o4555),
        entry("shut/soft", tarfile.SYMTYPE, "../over"),
        entry("hard", tarfile.LNKTYPE, "over"),
    )
    assert "cannot unpack" not in unpack(data)
    (folder,) = (tmp_path / "cache/torchmake/sources").glob("*/")
    for name in (outside.relative_to("/") / "kept", "over", "shut/füße", "shut/soft", "hard"):
        assert (folder / name).read_text() == "evil"
    assert [(folder / name).stat().st_mode & 0o7700 for name in ("shut", "shut/füße")] == [0o700, 0o700]


def test_a_zip_may_have_names_beyond_ascii(unpack, tmp_path):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("docs/füße.txt", "text")
    assert "cannot unpack" not in unpack(buffer.getvalue(), "package.zip")
    assert next(tmp_path.rglob("füße.txt")).read_text() == "text"


def test_what_is_no_archive_is_not_unpacked(unpack):
    assert "not a tar or zip archive" in unpack(gzip.compress(b"<html>Not found</html>"))


def snapshot(facts, indent=1):
    return json.dumps({"format": 1, "facts": {key: {"value": value} for key, value in facts.items()}}, indent=indent)


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (snapshot({f"a.{n}": "1" for n in range(4001)}), "more than 4000 facts"),
        (snapshot({f"a.{n}": "1" * 1000 for n in range(1100)}), "1 MiB"),
        (snapshot({f"a.{n}": "1" * 1000 for n in range(40)}, indent=None), "lines of 32 KiB"),
        ('{"format": 1e300, "facts": {}}', "upgrade torchmake"),
        ('{"format": 1, "facts": {"a": ' + "[\n" * 200_000 + "]\n" * 200_000 + "}}", "damaged"),
    ],
    ids=["many facts", "large", "one long line", "huge format", "deep"],
)
def test_snapshots(torchmake, text, reason):
    assert reason in torchmake.json("env", "--from", "-", input=text, status=2)["error"]


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("a = " + "[" * 100_000, "nested value depth of 32"),
        ("a." * 500_000 + "a = 1", "more than 100 parts"),
        ("""'é=' . "\\"'" . """ * 50 + "a = 1", "more than 100 parts"),
        ("#\n" * 2 * MIB, "TOML: 2 MiB"),
    ],
    ids=["deep value", "deep key", "deep quoted key", "large"],
)
def test_toml(torchmake, tmp_path, text, reason):
    (tmp_path / "abi.toml").write_text(text)
    assert reason in torchmake.json("problems", "--problems", tmp_path, status=2)["error"]


def test_the_deepest_toml_within_the_limits_is_read(torchmake, tmp_path):
    key = "a." * 99 + "a"
    versions = ", ".join(['"1.2.3"'] * 1000)
    (tmp_path / "abi.toml").write_text(f"[{key}]\n" + f"{key} = {{" * 30 + f"b = [{versions}]" + "}" * 30)
    assert "abi.toml:1: 'a' is not one of" in torchmake.json("problems", "--problems", tmp_path, status=2)["error"]


def test_deep_yaml(torchmake, tmp_path):
    (tmp_path / "environment.yml").write_text("dependencies: " + "[" * 100_000)
    assert "environment.yml:1:" in torchmake.json("build", "-r", tmp_path / "environment.yml", status=2)["error"]
