"""What the compiler cannot enforce about the layers of src/. CMake's targets hold the rest."""

import re
from pathlib import Path

SOURCES = Path(__file__).resolve().parents[2] / "src"
SYSTEM_HEADER = re.compile(r"#include <(filesystem|fstream|iostream|thread|future|unistd\.h|sys/.*|uv\.h|archive\.h)>")


def test_every_layer_is_described():
    table = re.findall(r"^\| `(\w+)/`", (SOURCES.parent / "docs/architecture.md").read_text(), re.MULTILINE)
    assert set(table) == {entry.name for entry in SOURCES.iterdir()}


def test_no_include_reaches_around_the_targets():
    assert [file for file in SOURCES.rglob("*.[ch]pp") if re.search(r'#include "[./]', file.read_text())] == []


def test_the_core_does_no_input_or_output():
    assert [file for file in SOURCES.glob("core/*/*.[ch]pp") if SYSTEM_HEADER.search(file.read_text())] == []


def test_no_two_folders_define_a_type_of_one_name():
    """All share one namespace, and the linker would silently use one type's inline code for the other."""
    homes = {}
    for file in SOURCES.rglob("*.[ch]pp"):
        text = re.sub(r"^namespace \{$.*?^\}  // namespace$", "", file.read_text(), flags=re.MULTILINE | re.DOTALL)
        for name in re.findall(r"^(?:struct|class|enum class|using) (\w+) [{:=]", text, re.MULTILINE):
            homes.setdefault(name, set()).add(file.parent)
    assert {name: folders for name, folders in homes.items() if len(folders) > 1} == {}


def test_every_finding_in_the_code_is_a_known_problem(torchmake):
    calls = re.compile(r'(?:known_finding|builtin_problem|incompatibility_of)\(\s*"([a-z0-9-]+)"')
    named = {name for file in SOURCES.rglob("*.cpp") for name in calls.findall(file.read_text())}
    assert named and named <= {problem["id"] for problem in torchmake.json("problems")["problems"]}
