"""Time the page in Chromium: how soon it is ready, and a 100 MB log against `torchmake explain`."""

import argparse
import shutil
import tempfile
from pathlib import Path

from explain import CAUSE, STYLES, measure, write_log
from playwright.sync_api import Page, sync_playwright

# Times a reading from the file's arrival to the drawn cause, and the longest wait between two frames meanwhile.
WATCH = """() => {
    window.timing = new Promise((resolve) => document.addEventListener("change", () => {
        const start = performance.now();
        let last = start, pause = 0;
        const frame = () => {
            const now = performance.now();
            pause = Math.max(pause, now - last);
            last = now;
            if (document.querySelector("#log [aria-current]")) resolve([(now - start) / 1000, pause]);
            else requestAnimationFrame(frame);
        };
        frame();
    }, { capture: true }));
}"""


def load(page: Page, file: Path) -> float:
    """Return the seconds from the start of navigation until the core has read its data and answered."""
    page.goto(file.as_uri())
    mark = page.wait_for_function("() => performance.getEntriesByName('ready')[0]?.startTime", polling=100)
    return float(mark.json_value()) / 1000


def read(page: Page, log: Path) -> tuple[float, float]:
    page.evaluate(WATCH)
    page.set_input_files("#file", log)
    seconds, pause = page.evaluate("() => window.timing")
    if page.text_content("#log [aria-current]") != CAUSE:
        raise SystemExit("the page missed the cause")
    return seconds, pause


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("torchmake", type=Path, help="the program, with torchmake.html beside it")
    parser.add_argument("--page", type=Path, help="the page, if it is elsewhere")
    parser.add_argument("--runs", type=int, default=3)
    args = parser.parse_args()
    file = (args.page or args.torchmake.with_name("torchmake.html")).resolve()
    starts = []
    print("| 100 MB log | Page | explain | Ratio | Longest pause |\n|---|---|---|---|---|")
    with sync_playwright() as playwright, tempfile.TemporaryDirectory() as folder:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        log = Path(folder) / "build.log"
        for style in STYLES:
            write_log(log, style, 100)
            readings, program = [], []
            for _ in range(args.runs):
                with browser.new_page() as page:  # With a profile of its own, so nothing is cached.
                    starts.append(load(page, file))
                    readings.append(read(page, log))
                program.append(measure([str(args.torchmake), "explain", "--json", str(log)], 1)[0])
            seconds, pause = min(reading[0] for reading in readings), max(reading[1] for reading in readings)
            print(
                f"| {style} | {seconds:.2f} s | {min(program):.2f} s | {seconds / min(program):.1f} | {pause:.0f} ms |"
            )
    median = sorted(starts)[len(starts) // 2]
    print(f"\n{file.stat().st_size / 1e6:.2f} MB; ready in {median:.2f} s (median; {max(starts):.2f} s at worst)")


if __name__ == "__main__":
    main()
