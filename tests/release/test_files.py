"""The release's checksums, notices and sources."""

import re
import subprocess
import tarfile
import zipfile

import pytest

pytestmark = pytest.mark.slow
PROCESSORS = ["x86_64", "aarch64"]


def test_every_file_has_its_checksum(released):
    folder = released("SHA256SUMS").parent
    checked = subprocess.check_output(["sha256sum", "--check", "--strict", "SHA256SUMS"], cwd=folder, text=True)
    assert {*re.findall(r"(.*): OK", checked), "SHA256SUMS"} == {file.name for file in folder.iterdir()}


@pytest.mark.parametrize("processor", PROCESSORS)
def test_the_wheel_holds_the_static_file_and_its_notices(released, processor):
    wheel = released(f"*-py3-none-*manylinux*musllinux*_{processor}.whl")
    name = "-".join(wheel.name.split("-")[:2])
    with zipfile.ZipFile(wheel) as archive:
        assert archive.read(f"{name}.data/scripts/torchmake") == released(f"*-linux-{processor}").read_bytes()
        notices = archive.read(f"{name}.dist-info/licenses/NOTICES.txt").decode()
    assert notices == released(f"*-{processor}-notices.txt").read_text()
    titles = set(re.findall(r"^={79}\n(\S+).*\n={79}$", notices, re.MULTILINE))
    assert {"torchmake", "glibc", "re2", "libarchive", "elfutils", "fmtlib", "cli11", "tomlplusplus"} <= titles
    assert {f"/usr/share/common-licenses/{name}" for name in ("LGPL-2.1", "LGPL-3", "GPL-3")} <= titles
    assert "GCC RUNTIME LIBRARY EXCEPTION" in notices


@pytest.mark.parametrize("processor", PROCESSORS)
def test_each_lgpl_library_comes_with_the_source_of_its_version(released, processor):
    preface = released(f"*-{processor}-notices.txt").read_text().partition("Lesser General Public License:\n\n")[2]
    libraries = dict(map(str.split, preface.partition("\n\n")[0].splitlines()))
    assert {"glibc", "elfutils", "nettle", "acl"} <= set(libraries)
    with tarfile.open(released("*-lgpl-sources.tar")) as archive:
        files = [name.partition("/")[2] for name in archive.getnames()]
    for name, version in libraries.items():
        assert f"{name}_{version.split(':')[-1]}.dsc" in files
        assert any(re.fullmatch(rf"{name}_.*\.orig\.tar\.\w+", file) for file in files)


def test_the_sdist_holds_the_source_and_no_output(released):
    with tarfile.open(released("*.tar.gz")) as archive:
        names = {name.partition("/")[2] for name in archive.getnames()}
    root = released("*.tar.gz").parents[1]
    assert set(subprocess.check_output(["git", "ls-files"], cwd=root, text=True).splitlines()) <= names
    assert not [name for name in names if name.startswith(("build/", "dist/"))]
