"""Join the compiled core and the files of web/page/ into one HTML file."""

import argparse
import base64
import gzip
import hashlib
import html
import re
from pathlib import Path

PAGE = Path(__file__).parent / "page"
SCRIPTS = ["dom.js", "core.js", "findings.js", "log.js", "explain.js", "plan.js", "problems.js", "main.js"]


def part(name: str) -> str:
    return (PAGE / name).read_text(encoding="utf-8")


def packed(data: bytes) -> str:
    """Base64 cannot end the element that holds it."""
    return base64.b64encode(gzip.compress(data, mtime=0)).decode()


def allowance(source: str) -> str:
    """What a content security policy calls this inline script or style."""
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"


def gpu_options() -> str:
    series = [line.split(":") for line in part("gpus.txt").splitlines() if line and not line.startswith("#")]
    names = [f"{prefix} {model.strip()}" for prefix, models in series for model in models.split(",")]
    return "".join(f'<option value="{html.escape(name)}">' for name in names)


def assemble(loader: Path, version: str, notices: Path) -> str:
    script = "\n".join(['"use strict";', *map(part, SCRIPTS)])
    style = part("style.css")
    values = {
        "version": version,
        "script": script,
        "script_hash": allowance(script),
        "style": style,
        "style_hash": allowance(style),
        "worker": packed(loader.read_bytes() + part("worker.js").encode()),
        "wasm": packed(loader.with_suffix(".wasm").read_bytes()),
        "example": html.escape(part("example.log")),
        "gpus": gpu_options(),
        "notices": html.escape(notices.read_text(encoding="utf-8"), quote=False),
    }
    return re.sub(r"\{\{(\w+)\}\}", lambda match: values[match[1]], part("index.html"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("loader", type=Path, help="the .js file that Emscripten wrote beside the .wasm")
    parser.add_argument("version")
    parser.add_argument("notices", type=Path, help="what scripts/notices.py wrote")
    parser.add_argument("output", type=Path)
    args = parser.parse_args()
    args.output.write_bytes(assemble(args.loader, args.version, args.notices).encode())


if __name__ == "__main__":
    main()
