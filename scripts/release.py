"""Make the release files in dist/. `make release` runs this; docs/install.md lists the files."""

from __future__ import annotations

import argparse
import hashlib
import os
import shutil
import sys
import tarfile
import zipfile
from pathlib import Path

import debian
import notices
from scikit_build_core.build import build_sdist, build_wheel

PROJECT = Path(__file__).resolve().parents[1]
WORK = PROJECT / "build/release"
SOURCES = WORK / "sources"
LGPL_LIBRARIES = ["acl", "elfutils", "glibc", "nettle"]
ARCHITECTURES = {"aarch64": "arm64", "x86_64": "amd64"}
# The file uses no system library. Its glibc needs Linux 3.7 at most, which every system with these tags has.
PLATFORMS = ["manylinux_2_17", "manylinux2014", "musllinux_1_1"]


def make_wheel(processor: str, output: Path, held_back: list[str]) -> Path:
    root, build = WORK / processor / "root", WORK / processor / "build"
    libraries = debian.output(PROJECT / "scripts/setup", "list", "libraries").split()
    if debian.unpack(["libc6-dev", *libraries], ARCHITECTURES[processor], root, held_back):
        shutil.rmtree(build, ignore_errors=True)  # Packages' files keep their dates, so Ninja would see no change.
    settings: dict[str, str | list[str]] = {
        "build-dir": str(build),
        "cmake.toolchain-file": str(PROJECT / "cmake/Release.cmake"),
        "cmake.define.TORCHMAKE_STATIC": "ON",
        "cmake.define.TORCHMAKE_RELEASE_PROCESSOR": processor,
        "cmake.define.TORCHMAKE_RELEASE_ROOT": str(root),
        "wheel.tags": [f"py3-none-{platform}_{processor}" for platform in PLATFORMS],
    }
    return output / build_wheel(str(output), settings)


def take_program(wheel: Path, program: Path) -> None:
    """Copy the wheel's program and its notices out, for those without pip."""
    with zipfile.ZipFile(wheel) as archive:
        members = {Path(name).parts[1:]: name for name in archive.namelist()}
        program.write_bytes(archive.read(members["scripts", "torchmake"]))
        Path(f"{program}-notices.txt").write_bytes(archive.read(members["licenses", "NOTICES.txt"]))
    program.chmod(0o755)


def check_sources(processor: str) -> None:
    """The LGPL asks for the source of the very version that was linked."""
    for name, version in notices.lgpl_sources(WORK / processor / "build", WORK / processor / "root"):
        if not (SOURCES / f"{name}_{version.split(':')[-1]}.dsc").exists():
            sys.exit(f"release: {name} {version} is linked and is under the LGPL, but its source is not in {SOURCES}")


def pack_sources(file: Path) -> None:
    with tarfile.open(file, "w") as archive:
        for part in sorted(SOURCES.glob("*_*")):
            entry = tarfile.TarInfo(f"{file.stem}/{part.name}")
            entry.size, entry.mtime = part.stat().st_size, int(part.stat().st_mtime)
            with part.open("rb") as content:
                archive.addfile(entry, content)


def write_checksums(folder: Path) -> None:
    lines = [f"{hashlib.sha256(file.read_bytes()).hexdigest()}  {file.name}\n" for file in sorted(folder.iterdir())]
    (folder / "SHA256SUMS").write_text("".join(lines))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("page", type=Path, help="the built torchmake.html")
    page = parser.parse_args().page.resolve()
    os.chdir(PROJECT)
    # dist/ appears only when it is whole.
    output = WORK / "dist"
    shutil.rmtree(output, ignore_errors=True)
    output.mkdir(parents=True)

    name = build_sdist(str(output)).removesuffix(".tar.gz")
    # Sources come first: a library is only linked in a version whose source can be offered with it.
    held_back = debian.fetch_sources(LGPL_LIBRARIES, SOURCES)
    for processor in ARCHITECTURES:
        take_program(make_wheel(processor, output, held_back), output / f"{name}-linux-{processor}")
        check_sources(processor)
    pack_sources(output / f"{name}-lgpl-sources.tar")
    shutil.copy(page, output / f"{name}.html")
    write_checksums(output)

    shutil.rmtree("dist", ignore_errors=True)
    shutil.move(output, "dist")
    print(*sorted(Path("dist").iterdir()), sep="\n")
    for library in held_back:
        print(
            f"warning: {library} is linked without its security update, whose source the mirror lacks", file=sys.stderr
        )


if __name__ == "__main__":
    main()
