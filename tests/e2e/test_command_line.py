"""Help, wrong usage and completion."""

import os
import pty
import select
import shutil
import subprocess
from pathlib import Path

import pytest

SHARE = Path(__file__).resolve().parents[2] / "share"


def test_every_command_has_help_with_an_example(torchmake):
    listing = torchmake("--help").stdout
    assert listing == torchmake("help").stdout
    for command in torchmake.json("help")["commands"]:
        name = command["name"]
        assert f"\n  {name} " in listing
        text = torchmake(name, "--help").stdout
        assert text == torchmake("help", name).stdout == torchmake(name, "-h").stdout
        assert f"torchmake {name}" in text.partition("Examples:")[2]
        assert "TEXT" not in text


@pytest.mark.parametrize(
    ("line", "answer"),
    [
        ("biuld", "Did you mean `torchmake build`?"),
        ("BUILD .", "Did you mean `torchmake build`?"),
        ("expl", "Did you mean `torchmake explain`?"),
        ("install --jobs 3", "Did you mean `torchmake build`?"),
        ("version", "Did you mean `torchmake --version`?"),
        ("help plna", "Did you mean `torchmake plan`?"),
        ("failed.log", "Did you mean `torchmake explain failed.log`?"),
        (".", "Did you mean `torchmake build .`?"),
        ("frobnicate", "`torchmake help` lists them"),
        ("build --dryrun", "Did you mean --dry-run?"),
        ("build --pyton=x", "Did you mean --python?"),
        ("build -wheel", "Did you mean --wheel?"),
        ("check --gpu 8.6", "--gpu belongs after the command plan or inspect"),
        ("--arch 8.6 build", "--arch belongs after the command build"),
        ("clean --frobnicate", "clean has no option --frobnicate (see --help)"),
        ("env extra", "env did not expect 'extra'"),
        ("problems linker-to-old", "try linker-too-old"),
        ("completions", "bash, zsh or fish"),
    ],
)
def test_a_mistyped_word_gets_a_suggestion(torchmake, tmp_path, line, answer):
    for name in ("failed.log", "setup.py"):
        (tmp_path / name).write_text("text\n")
    assert answer in torchmake.json(*line.split(), status=2, cwd=tmp_path)["error"]


def test_formats(torchmake):
    log = "fatal error: Python.h: No such file or directory\n"
    for flag, name in (("--json", "json"), ("--markdown", "Markdown")):
        assert torchmake("explain", flag, input=log).stdout == torchmake("explain", "--format", name, input=log).stdout
    assert torchmake("explain", "--format=text", input=log).stdout == torchmake("explain", input=log).stdout
    assert torchmake(
        "check", "--from", "-", "--format", "markdown", input="CUDA runtime version: 12.4.1\n"
    ).stdout.startswith("### torchmake check\n")
    assert torchmake("biuld", "--format=json").stdout == torchmake("biuld", "--json").stdout != ""
    for wrong in (
        ["explain", "--format", "xml"],
        ["explain", "--json", "--markdown"],
        ["plan", "--format", "markdown"],
    ):
        assert torchmake(*wrong, input=log).returncode == 2


def line_after_tab(shell, start, typed, folder, torchmake):
    """The words that a real, interactive shell runs once Tab has been pressed."""
    arguments = {"bash": ["--norc"], "zsh": ["-f"], "fish": ["--no-config"]}[shell]
    environment = {"PATH": f"{torchmake.path.parent}:{os.environ['PATH']}", "HOME": str(folder), "TERM": "xterm"}
    terminal, other_end = pty.openpty()
    streams = {"stdin": other_end, "stdout": other_end, "stderr": other_end}
    with subprocess.Popen(["setsid", "-cw", shell, *arguments], cwd=folder, env=environment, **streams) as process:

        def read_until(mark):
            seen = b""
            while mark not in seen:
                assert select.select([terminal], [], [], 60)[0], seen
                seen += os.read(terminal, 4096)

        try:
            os.write(terminal, f"{start}; printf 'rea%s' dy\n".encode())
            read_until(b"ready")
            # Ctrl-A and Ctrl-E wrap the completed line, so that it is printed and not run.
            os.write(terminal, f"torchmake {typed}\t\x01printf '%s\\n' \x05 > words; printf 'do%s' ne\n".encode())
            read_until(b"done")
        finally:
            os.close(terminal)
            os.close(other_end)
            process.kill()
    return (folder / "words").read_text().splitlines()[1:]


ZSH = "autoload compinit; compinit -D -u"


@pytest.mark.parametrize(
    ("shell", "start"),
    [
        ("bash", "source <(torchmake completions bash)"),
        ("zsh", f"{ZSH}; source <(torchmake completions zsh)"),
        ("zsh", f"fpath+=('{SHARE}/zsh/site-functions'); {ZSH}"),
        ("fish", "torchmake completions fish | source"),
    ],
    ids=["bash", "zsh", "zsh-installed", "fish"],
)
@pytest.mark.parametrize(
    ("typed", "words"),
    [
        ("--python p expl", ["--python", "p", "explain"]),
        ("build --dry", ["build", "--dry-run"]),
        ("check --waive linker-too-o", ["check", "--waive", "linker-too-old"]),
        ("explain --format=gi", ["explain", "--format=github"]),
        ("explain my", ["explain", "my $(build).log"]),
    ],
)
def test_completion_in_a_real_shell(torchmake, tmp_path, shell, start, typed, words):
    if not shutil.which(shell):
        pytest.skip(f"there is no {shell}")
    (tmp_path / "my $(build).log").touch()
    assert line_after_tab(shell, start, typed, tmp_path, torchmake) == words


def test_a_compile_error_comes_with_the_compilers_whole_message(extension):
    source = next(extension.root.rglob("*.cpp"))
    source.write_text("int one = first_typo;\nint two = second_typo;\n")
    text = extension.torchmake(
        "build", "--python", extension.venv, cwd=extension.root, env=extension.environment
    ).stdout
    assert f"\n{source.relative_to(extension.root)}:2:11: error: " in text
    assert "    2 | int two = second_typo;\n" in text
    assert text.endswith("The whole log is build/.torchmake/build.log\n")


def test_check_says_how_to_learn_what_it_could_not_judge(torchmake, sandbox):
    assert "collect_env" in torchmake("check", "--from", "-", input="Nvidia driver version: 570.124.04\n").stdout
    sandbox.borrow(lambda name: False)
    assert "No source was named" in torchmake("check", "--python", sandbox.venv, cwd=sandbox.folder).stdout
