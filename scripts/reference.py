"""Writes the pages that are made from the program itself: reference.py TORCHMAKE [FOLDER]."""

from __future__ import annotations

import itertools
import json
import re
import subprocess
import sys
import tomllib
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
MADE = "`make reference` writes this page from {}."


def ask(program: str, command: str) -> Any:
    return json.loads(subprocess.run([program, command, "--json"], capture_output=True, check=True).stdout)


def option_form(option: dict[str, Any]) -> str:
    return f"{', '.join(option['names'])} {option['value']}".strip()


def table(head: list[str], rows: list[list[str]]) -> str:
    lines = [" | ".join(cell.replace("|", r"\|") for cell in row) for row in [head, *rows]]
    return "".join([f"| {lines[0]} |\n", "|---" * len(head) + "|\n", *(f"| {line} |\n" for line in lines[1:])])


def commands_page(manual: dict[str, Any]) -> str:
    def options(owner: dict[str, Any]) -> str:
        rows = [[f"`{option_form(option)}`", option["text"]] for option in owner["options"]]
        return table(["Option", "Meaning"], rows)

    parts = [
        "# Commands\n",
        MADE.format("`torchmake help`")
        + " Every command takes these. [Formats](reference.md#exit-status) has the exit status.\n",
        options(manual),
    ]
    for command in manual["commands"]:
        width = max(len(example["line"]) for example in command["examples"])
        examples = "".join(f"{example['line']:{width}}  # {example['does']}\n" for example in command["examples"])
        parts += [
            f"## {command['name']}\n",
            f"`{command['usage']}`: {command['answers']}\n",
            options(command),
            f"```sh\n{examples}```\n",
        ]
    return "\n".join(parts)


def problems_page(problems: list[dict[str, Any]]) -> str:
    parts = [
        "# Known problems\n",
        MADE.format("`data/problems/`") + " `torchmake problems ID` adds a problem's fixes,\n"
        "signatures and source. Those not marked are errors.\n",
    ]
    for family, members in itertools.groupby(problems, key=lambda problem: problem["family"]):
        rows = []
        for problem in members:
            mark = "" if problem["severity"] == "error" else f" ({problem['severity']})"
            rows.append([f"`{problem['id']}`{mark}", re.sub(r"[<*\\]|\b_", r"\\\g<0>", problem["summary"])])
        parts += [f"## {family}\n", table(["Id", "Cause"], rows)]
    return "\n".join(parts)


def man_page(manual: dict[str, Any]) -> str:
    def literal(text: str) -> str:
        return re.sub(r"[\\*_]|^[-.#|:]", r"\\\g<0>", text.replace("`", ""))

    def entries(pairs: list[tuple[str, str]]) -> list[str]:
        return [f"*{literal(' ' + term).strip()}*\n\t{literal(text)}" for term, text in pairs]

    def options(owner: dict[str, Any]) -> list[str]:
        return entries([(option_form(option), option["text"]) for option in owner["options"]])

    commands = []
    for command in manual["commands"]:
        examples = [(f"$ {example['line']}", example["does"]) for example in command["examples"]]
        commands += [f"## {command['usage']}", literal(command["answers"]), *options(command), *entries(examples)]
    source = (ROOT / "docs/torchmake.1.scd").read_text()
    source = source.replace("@OPTIONS@", "\n\n".join(options(manual))).replace("@COMMANDS@", "\n\n".join(commands))
    roff = subprocess.run(["scdoc"], input=source, stdout=subprocess.PIPE, text=True, check=True).stdout
    # Without scdoc's date and its own version, the page changes only when the help does.
    return re.sub(r'\A.*?^\.TH "torchmake" "1" "[^"]*"', '.TH "torchmake" "1" ""', roff, flags=re.DOTALL | re.MULTILINE)


def facts_page() -> str:
    registry = "data/facts/registry.toml"
    sections: dict[str, list[list[str]]] = {}
    rows: list[list[str]] = []
    for fact in tomllib.loads((ROOT / registry).read_text())["fact"]:
        if "section" in fact:
            rows = sections[fact["section"]] = []
        rows.append([", ".join(f"`{key}`" for key in fact["keys"]), fact["means"]])
    introduction = (
        "# Facts\n\nA fact is a string with its origin. A fact that could not be learned is absent, and never has a "
        "default.\n`torchmake env` shows the facts that were observed. The others come from the project, from "
        f"trials and from\nthe tables in `data/tables/`. {MADE.format(f'`{registry}`')}\n"
    )
    return introduction + "".join(
        f"\n## {title}\n\n{table(['Key', 'Value'], rows)}" for title, rows in sections.items()
    )


def main() -> None:
    program, folder = sys.argv[1], Path(sys.argv[2]) if len(sys.argv) > 2 else ROOT
    manual = ask(program, "help")
    pages = {
        "docs/commands.md": commands_page(manual),
        "docs/known-problems.md": problems_page(ask(program, "problems")["problems"]),
        "docs/facts.md": facts_page(),
        "share/man/man1/torchmake.1": man_page(manual),
    }
    for name, text in pages.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


if __name__ == "__main__":
    main()
