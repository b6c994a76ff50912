"""The manual's examples run, its links lead somewhere, and its generated pages are current."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from sandbox import ROOT

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]
FENCE = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def blocks(language, start=""):
    return [
        pytest.param(text, id=f"{page.stem}-{number}")
        for page in PAGES
        for number, (kind, text) in enumerate(FENCE.findall(page.read_text()))
        if kind == language and text.startswith(start)
    ]


def pattern_of(shown):
    """A line that is only … stands for any lines, and … within a line for any text."""
    lines = shown.splitlines()
    return "".join(
        r"(?:.*\n)*?" if line == "…" else ".*".join(map(re.escape, line.split("…"))) + "\n" for line in lines
    )


@pytest.mark.parametrize("session", blocks("console"))
def test_a_session_prints_what_the_page_shows(sandbox, session):
    if re.search(r"(\$|&&) nvcc ", session) and not shutil.which("nvcc"):
        pytest.skip("there is no nvcc")
    shutil.copytree(ROOT / "examples", sandbox.root / "examples", ignore=shutil.ignore_patterns("build", "dist"))
    sandbox.program("torchmake", f'exec {shlex.quote(str(sandbox.torchmake.path))} "$@"')
    steps = re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", session, re.MULTILINE)
    assert steps
    for command, shown in steps:
        printed = sandbox.run("sh", "-c", f"{command} 2>&1; [ $? -le 1 ]", cwd=sandbox.root, VIRTUAL_ENV=sandbox.venv)
        assert re.fullmatch(pattern_of(shown), printed), f"$ {command}\n{printed}"


def test_every_command_line_has_real_commands_and_options(torchmake):
    manual = torchmake.json("help")
    known = {
        command["name"]: {name for option in command["options"] + manual["options"] for name in option["names"]}
        for command in manual["commands"]
    }
    texts = [file.read_text() for file in (ROOT / "examples/ci").iterdir()]
    for page in PAGES:
        texts += [text for kind, text in FENCE.findall(page.read_text()) if kind == "sh"]
        texts += re.findall(r"`(torchmake [a-z][^`]*)`", FENCE.sub("", page.read_text()))
    lines = [line.partition("# ")[0] for text in texts for line in text.splitlines()]
    calls = [call for line in lines for call in re.findall(r"(?<![/.\w]) ?\btorchmake ([a-z]+)\b(.*)", line)]
    assert len(calls) > 50
    for name, rest in calls:
        assert name in known, name + rest
        assert set(re.findall(r"(?<![\w-])--?[a-z][a-z-]*", rest.partition(" -- ")[0])) <= known[name], name + rest


@pytest.mark.parametrize("text", blocks("toml", start="[[problem]]"))
def test_a_problem_passes_its_examples(torchmake, tmp_path, text):
    (tmp_path / "source.toml").write_text(text)
    problem = re.search(r'^id *= "(.*)"', text, re.MULTILINE)[1]
    done = torchmake("problems", "--test", "--problems", tmp_path, problem)
    assert (done.returncode, done.stdout) == (
        0,
        f"1 problem, {text.count('[[problem.example]]')} examples, 0 failures\n",
    )


@pytest.mark.parametrize("text", blocks("toml", start="format = 1"))
def test_settings_are_read(extension, text):
    (extension.root / "torchmake.toml").write_text(text)
    done = extension.torchmake(
        "check", "--json", "--python", extension.venv, cwd=extension.root, env=extension.environment
    )
    assert '"env.USE_NCCL"' in done.stdout


@pytest.mark.parametrize("status", [0, 1, 75])
@pytest.mark.parametrize("script", blocks("sh", start="#!/bin/sh\n#SBATCH"))
def test_a_job_ends_as_its_build_does_and_is_requeued_only_to_resume(sandbox, script, status):
    sandbox.program("torchmake", f"exit {status}")
    sandbox.program("scontrol", 'echo "$@"')
    printed = sandbox.run("sh", "-c", 'sh -c "$0"; echo $?', script, SLURM_JOB_ID="7")
    assert printed == ("requeue 7\n75\n" if status == 75 else f"{status}\n")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", FENCE.sub("", page.read_text())):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", FENCE.sub("", target.read_text()), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings], path


def test_the_readme_leads_to_every_page():
    linked = {ROOT / path for path in re.findall(r"\]\(([^)#]*)", PAGES[0].read_text())}
    assert set(PAGES[1:]) <= linked


@pytest.mark.skipif(not shutil.which("scdoc"), reason="there is no scdoc")
def test_the_generated_pages_are_current(torchmake, tmp_path):
    subprocess.run([sys.executable, ROOT / "scripts/reference.py", torchmake.path, tmp_path], check=True)
    written = [file.relative_to(tmp_path) for file in tmp_path.rglob("*") if file.is_file()]
    assert Path("docs/known-problems.md") in written
    for name in written:
        assert (ROOT / name).read_text() == (tmp_path / name).read_text(), f"{name}: run `make reference`"
