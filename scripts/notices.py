"""Write the licence notices of the program or the page, from their libraries' own copyright files."""

from __future__ import annotations

import argparse
import re
from pathlib import Path

import debian

PROJECT = Path(__file__).resolve().parents[1]
COMMON_LICENCES = Path("/usr/share/common-licenses")
# Their copyright files name the LGPL only for parts that are not linked: GCC's libraries come under its Runtime Library
# Exception, and liblzma is free of conditions. Any other package that names it is taken at its word.
LGPL_ELSEWHERE = re.compile(r"gcc-\d+(-cross)?|xz-utils")

SCOPE = "A package's notice covers all of its files, those that torchmake does not use included."
LGPL = """\
This program is linked statically with these libraries, which are covered by the GNU Lesser General Public License:

{libraries}

You may change them, link the program with your versions, and reverse engineer it to debug such changes. Their source,
with Debian's changes, is the release's file torchmake-VERSION-lgpl-sources.tar. The program's source is the release's
torchmake-VERSION.tar.gz, whose docs/install.md says how to link it again. Whoever passes the program on must offer
both with it. The licences' texts are at the end."""


def files_read(build: Path) -> tuple[set[Path], set[Path]]:
    """The headers that the compiler read, and the files that the linker read."""
    headers = re.findall(r"^    (.+)$", debian.output("ninja", "-t", "deps", cwd=build), re.MULTILINE)
    linked = re.findall(r"^(.+):$", (build / "linked.d").read_text(), re.MULTILINE)
    return {(build / name).resolve() for name in set(headers)}, {(build / name).resolve() for name in linked}


def owners(files: set[Path], root: Path) -> set[debian.Package]:
    """Files come from the unpacked libraries, from torchmake, or from the installed compiler."""
    unpacked = {file for file in files if file.is_relative_to(root)}
    installed = {file for file in files - unpacked if not file.is_relative_to(PROJECT)}
    return debian.unpacked_owners(unpacked, root) | debian.installed_owners(installed)


def lgpl_sources(build: Path, root: Path) -> set[tuple[str, str]]:
    """The name and version of each source package that has to be offered with the program."""
    return {
        (package.source, package.version)
        for package in owners(files_read(build)[1], root)
        if re.search(r"LGPL|Lesser\s+General", package.copyright()) and not LGPL_ELSEWHERE.fullmatch(package.source)
    }


def package_notices(packages: set[debian.Package]) -> dict[str, str]:
    return {f"{package.source} {package.version}": package.copyright() for package in sorted(packages)}


def document(preface: str, notices: dict[str, str]) -> str:
    """Debian's notices refer to the long licences by path, so those follow them."""
    text = "\n".join(notices.values())
    cited = {name.rstrip(".") for name in re.findall(r"common-licenses/([\w.-]+)", text)}
    if cited & {"LGPL", "LGPL-3"}:
        cited.add("GPL-3")  # The LGPL 3 is a list of additions to it.
    licences = sorted({path.resolve() for path in COMMON_LICENCES.iterdir() if path.name in cited})
    sections = {
        "torchmake": f"{(PROJECT / 'LICENSE').read_text()}\n{preface}",
        **dict(sorted(notices.items())),
        **{str(path): path.read_text(encoding="utf-8") for path in licences},
    }
    return "".join(f"{'=' * 79}\n{title}\n{'=' * 79}\n{body.strip()}\n\n" for title, body in sections.items())


def program_notices(options: argparse.Namespace) -> str:
    headers, linked = files_read(options.build)
    root = options.root.resolve()
    libraries = "\n".join(f"  {name} {version}" for name, version in sorted(lgpl_sources(options.build, root)))
    preface = f"The notices of what is compiled into the program follow.\n{SCOPE}\n\n{LGPL.format(libraries=libraries)}"
    return document(preface, package_notices(owners(headers | linked, root)))


def page_notices(options: argparse.Namespace) -> str:
    notices = package_notices(debian.installed_owners(options.headers))
    for entry in options.licences:
        name, _, path = entry.partition("=")
        notices[name] = Path(path).read_text(encoding="utf-8")
    return document(f"The notices of what is compiled into the page follow.\n{SCOPE}", notices)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    kinds = parser.add_subparsers(required=True)
    program = kinds.add_parser("program")
    program.add_argument("build", type=Path, help="a finished build of scripts/release.py")
    program.add_argument("root", type=Path, help="the folder of the libraries that it was built with")
    program.add_argument("output", type=Path)
    program.set_defaults(notices=program_notices)
    page = kinds.add_parser("page")
    page.add_argument("output", type=Path)
    page.add_argument("--headers", type=Path, nargs="+", required=True, help="of installed packages")
    page.add_argument("--licences", nargs="+", required=True, metavar="NAME=FILE")
    page.set_defaults(notices=page_notices)
    options = parser.parse_args()
    options.output.write_text(options.notices(options), encoding="utf-8")


if __name__ == "__main__":
    main()
