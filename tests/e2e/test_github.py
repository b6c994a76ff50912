"""--format github, read as actions/runner reads a step's output."""

import re
from urllib.parse import unquote


def obeyed(output):
    """The commands that the runner would carry out, as (name, properties, message)."""
    commands, resume = [], None
    for line in output.splitlines():
        found = re.match(r"\s*::(\S+?)(?: (.*?))?::(.*)", line) or re.search(r"##\[(\S+?)(?: (.*?))?\](.*)", line)
        if not found or resume not in (None, found[1]):
            continue
        name, properties, message = found.groups("")
        if resume or name == "stop-commands":
            resume = None if resume else message
            continue
        pairs = (pair.split("=", 1) for pair in properties.split(",") if pair)
        commands.append((name, {key: unquote(value) for key, value in pairs}, unquote(message)))
    assert resume is None
    return commands


def explain(torchmake, folder, log, **options):
    (folder / "build").mkdir(exist_ok=True)
    (folder / "build/build.log").write_text(log)
    return torchmake(
        "explain", "--format", "github", folder / "build/build.log", **{"cwd": folder, "env": {}, **options}
    )


def test_a_failed_build_marks_its_line_of_source(extension):
    source = next(extension.root.rglob("*.cpp"))
    source.write_text("\n\nint broken = 100%;\n" + source.read_text())
    environment = {**extension.environment, "GITHUB_WORKSPACE": str(extension.folder)}
    done = extension.torchmake(
        "build", "--format=github", "--python", extension.venv, cwd=extension.root, env=environment
    )
    assert done.returncode == 1
    (name, properties, message), *_ = obeyed(done.stdout)
    assert (name, properties["file"], properties["line"]) == ("error", str(source.relative_to(extension.folder)), "3")
    assert "expected primary-expression" in message


def test_places(torchmake, tmp_path):
    (tmp_path / "a,b%2C.cu").touch()
    for place, file, line in [
        ("../a,b%2C.cu(12): error", "a,b%2C.cu", "12"),
        (f"{tmp_path}/a,b%2C.cu:7:1: error", "a,b%2C.cu", "7"),
        ("/usr/include/stdio.h:7:1: error", "build/build.log", "2"),
    ]:
        done = explain(torchmake, tmp_path, f'[1/2] nvcc -c a.cu\n{place}: identifier "x" is undefined\n')
        [(_, properties, message)] = obeyed(done.stdout)
        assert (properties["file"], properties["line"]) == (file, line)
        assert message in done.stdout
    [(_, outside, _)] = obeyed(
        explain(torchmake, tmp_path, "a.cpp:1:1: error: no\n", env={"GITHUB_WORKSPACE": "/usr"}).stdout
    )
    assert list(outside) == ["title"]


def test_commands_in_a_log_stay_text(torchmake, tmp_path):
    done = explain(torchmake, tmp_path, "a.cpp:1:1: error: ##[add-mask]a %0A::set-output name=a::b\n")
    [(name, _, message)] = obeyed(done.stdout)
    assert name == "error"
    assert "##[add-mask]a %0A::set-output" in message


def test_severities_and_wrong_usage(torchmake, tmp_path):
    paste = '{"format": 1, "facts": {"cuda.version": {"value": "99.1", "from": "nvcc"}}}'
    assert "notice" in [
        name for name, *_ in obeyed(torchmake("check", "--from=-", "--format=github", input=paste).stdout)
    ]
    for wrong in (["explain", tmp_path / "absent"], ["biuld"]):
        done = torchmake(*wrong, "--format", "github")
        assert (done.returncode, [name for name, *_ in obeyed(done.stdout)]) == (2, ["error"])


def test_run_leaves_the_output_to_its_program(torchmake):
    assert torchmake("run", "--format", "github", "--", "echo", "[1,2]", "").stdout == "[1,2] \n"
