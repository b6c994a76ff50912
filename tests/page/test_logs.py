"""The page's "Why did it fail?"."""

import gzip
import json
import random

import pytest
from playwright.sync_api import expect

CAUSE = "nvcc fatal   : Unsupported gpu architecture 'compute_61'"
FAILURE = f"FAILED: scan.cu.o\nnvcc -c scan.cu\n{CAUSE}\nninja: build stopped: subcommand failed.\n"
STEP = "[12/3400] Building CXX object aten/src/ATen/native/Copy.cpp.o\n"
NO_CAUSE = STEP + "ninja: build stopped: subcommand failed.\n"
COLLECT_ENV = """PyTorch version: 2.6.0+cu124
CUDA used to build PyTorch: 12.4
OS: Ubuntu 22.04.4 LTS (x86_64)
GCC version: (Ubuntu 11.4.0-1ubuntu1~22.04) 11.4.0
CUDA runtime version: 11.8.89
GPU models and configuration: GPU 0: NVIDIA GeForce RTX 3090
Nvidia driver version: 550.54.14
"""
THREADS = {
    "old-linker.txt": (["linker"], "unrecognized relocation (0x2a)"),
    "fermi-nccl.txt": (["gpu-arch"], "nvlink fatal"),
    "four-faults.txt": (["stale-build", "checkout", "gpu-arch"], "cudaSetupArgument"),
    "traceback-only.txt": (["incomplete-log", "gpu-arch"], ""),
    "macos-scalar.txt": (["source"], "error"),
}


def saved(folder, content, name="build.log"):
    path = folder / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def printed(torchmake, path, *arguments):
    return torchmake(*arguments, path.name, cwd=path.parent).stdout


@pytest.mark.parametrize("name", THREADS)
def test_a_pasted_thread_gets_its_findings(visitor, torchmake, shared, name):
    families, words = THREADS[name]
    visitor.paste((shared / "threads" / name).read_text())
    findings = torchmake.json("explain", shared / "threads" / name, status=1)["findings"]
    assert findings[0]["family"] == families[0]
    assert set(families) <= {finding["family"] for finding in findings}
    assert visitor.texts("#findings .id") == [finding["id"] for finding in findings]
    line = visitor.page.locator("#log [aria-current]")
    expect(line).to_be_in_viewport()
    expect(line).to_contain_text(words)
    expect(line).to_have_attribute("data-line", str(findings[0]["evidence"][0]["line"]))


def test_every_shared_case_gives_the_json_of_the_program(visitor, torchmake, shared, tmp_path):
    cases = [json.loads(line) for file in shared.glob("reports/*.jsonl") for line in file.read_text().splitlines()]
    logs = [saved(tmp_path, case["log"], case["id"]) for case in cases]
    assert logs
    for log in [*logs, *shared.glob("*/*.log"), *shared.glob("threads/*.txt")]:
        visitor.pick(log)
        # Without the pointer's moves, which would be most of this test's time.
        copied = visitor.page.evaluate("""async () => {
            await document.querySelector("#exports :last-child").onclick();
            return navigator.clipboard.readText();
        }""")
        assert copied == printed(torchmake, log, "explain", "--json"), log.name


def test_the_example_by_keyboard_alone(visitor):
    page = visitor.page

    def use(name):
        for _ in range(20):
            page.keyboard.press("Tab")
            if page.evaluate("document.activeElement.textContent") == name:
                return page.keyboard.press("Enter")
        raise AssertionError(f"Tab does not reach {name}")

    use("Try an example")
    expect(page.locator("#verdict")).to_be_focused()
    assert visitor.texts("#log .error") == ["      " + CAUSE]
    dimmed = "\n".join(visitor.texts("#log .consequence"))
    assert "ninja: build stopped" in dimmed and "raise RuntimeError(message)" in dimmed
    assert "running build_ext" not in dimmed
    use("arch-dropped-by-toolkit")
    expect(page.locator(".problem[open] > summary")).to_be_focused()
    page.go_back()
    expect(page.locator("#log .error")).to_be_in_viewport()


def test_a_paste_anywhere_replaces_the_log(visitor):
    visitor.press("Try an example")
    expect(visitor.page.locator("#verdict")).to_be_focused()
    visitor.page.evaluate("text => navigator.clipboard.writeText(text)", FAILURE)
    visitor.page.keyboard.press("Control+v")
    expect(visitor.page.locator("#log-name")).to_have_text("paste, 4 lines")


@pytest.mark.parametrize(
    "content",
    [
        gzip.compress(FAILURE.encode()),
        FAILURE.replace("\n", "\r\n").encode("utf-16"),
        gzip.compress(b"\xfe\xff" + FAILURE.encode("utf-16-be")),
        FAILURE.replace(CAUSE, f"10%\r\x1b[31m{CAUSE}\x1b[0m\r20%").encode(),
    ],
    ids=["gzip", "powershell", "both", "terminal"],
)
def test_a_file_as_it_was_saved(visitor, torchmake, tmp_path, content):
    log = saved(tmp_path, content)
    with visitor.page.expect_file_chooser() as chooser:
        visitor.press("Choose a file…")
    chooser.value.set_files(log)
    visitor.wait()
    assert visitor.texts("#log .error[data-line='3']") == [CAUSE]
    assert visitor.copied("Copy JSON") == printed(torchmake, log, "explain", "--json")
    assert visitor.copied("Copy report") == printed(torchmake, log, "explain", "--markdown")


def test_a_file_dropped_on_another_view(visitor):
    visitor.page.get_by_role("link", name="Known problems").click()
    files = visitor.page.evaluate_handle(
        "text => { const data = new DataTransfer(); data.items.add(new File([text], 'a.log')); return data; }", FAILURE
    )
    visitor.page.dispatch_event("body", "drop", {"dataTransfer": files})
    expect(visitor.page.locator("#log [aria-current]")).to_have_text(CAUSE)
    expect(visitor.page.locator("#log [aria-current]")).to_be_in_viewport()


def test_bad_files_get_a_plain_message(visitor, tmp_path):
    huge = saved(tmp_path, FAILURE, "huge.log")
    with huge.open("r+b") as file:
        file.truncate(1_000_000_001)
    for log, message in [
        (saved(tmp_path, "", "empty.log"), "empty.log is empty"),
        (saved(tmp_path, gzip.compress(b"\n"), "empty.gz"), "empty.gz is empty"),
        (saved(tmp_path, random.Random(1).randbytes(200_000), "core"), "core is binary"),
        (saved(tmp_path, gzip.compress(FAILURE.encode())[:-12], "cut.gz"), "damaged, cut short"),
        (huge, "huge.log holds more than 1 GB"),
    ]:
        visitor.pick(log)
        expect(visitor.page.get_by_role("alert")).to_contain_text(message)
        expect(visitor.page.locator("#result")).to_be_hidden()
    visitor.paste(FAILURE)
    assert visitor.texts("#log .error") == [CAUSE]


def test_a_long_paste_opens_at_its_cause_and_can_be_read_on(visitor):
    visitor.paste(STEP * 20_000 + FAILURE.replace("ninja", STEP * 1000 + "ninja"))
    expect(visitor.page.locator("#log .error[data-line='20003']")).to_be_in_viewport()
    for which in ("earlier", "later"):
        visitor.page.get_by_role("button", name=which).click()
    rows = visitor.page.locator("#log .row")
    expect(rows).to_have_count(1203)
    assert rows.evaluate_all("rows => rows.map(row => +row.dataset.line)") == list(range(19402, 20605))


def test_a_reading_can_be_stopped_and_another_started(visitor, tmp_path):
    # Pressed from inside the page at the first progress, since a pointer may come too late.
    visitor.page.evaluate("""() => void new MutationObserver(([{ target }], observer) => {
        if (!target.value) return;
        observer.disconnect();
        document.querySelector("#stop").click();
    }).observe(document.querySelector("progress"), { attributes: true })""")
    visitor.page.set_input_files("#file", saved(tmp_path, gzip.compress(STEP.encode() * 1_000_000, 1)))
    visitor.page.wait_for_selector("[data-state=stopped]")
    visitor.paste(FAILURE)
    assert visitor.texts("#log-name") == ["paste, 4 lines"]
    assert visitor.texts("#log .error") == [CAUSE]


def test_commands_suit_the_shell(visitor, torchmake, tmp_path):
    log = saved(tmp_path, "PS C:\\src\\ext> pip install .\n" + NO_CAUSE)
    visitor.pick(log)
    commands = torchmake.json("explain", log, status=1)["findings"][0]["fixes"][0]["commands"]
    assert visitor.copied("Copy the commands") == "\n".join(commands)
    assert "Tee-Object" in commands[0]
    for shell, ending in [("cmd", "> build.log 2>&1"), ("sh", "2>&1 | tee build.log")]:
        visitor.page.select_option("#shell", shell)
        expect(visitor.page.locator(".commands").first).to_contain_text(ending)


def test_a_described_machine_gets_the_verdict_of_check(visitor, torchmake, tmp_path):
    paste = saved(tmp_path, COLLECT_ENV, "paste")
    snapshot = saved(tmp_path, printed(torchmake, paste, "env", "--json", "--from"), "machine.json")
    for file in (paste, snapshot):
        visitor.pick(file)
        verdict = printed(torchmake, file, "check", "--json", "--from")
        assert visitor.copied("Copy the verdict as JSON") == verdict
        ids = [finding["id"] for finding in json.loads(verdict)["findings"]]
        assert ids and visitor.texts("#findings .id") == ids
        assert ids[0] in visitor.copied("Copy report")
        expect(visitor.page.locator("#checklist")).to_contain_text("RTX 3090")


def test_with_no_cause_it_says_how_to_capture_one(visitor):
    visitor.paste("It does not work, please help")
    assert visitor.texts("#verdict") == ["No failure found"]
    expect(visitor.page.locator("#capture")).to_contain_text("2>&1 | tee build.log")


def test_markup_in_a_log_stays_text(visitor, torchmake, tmp_path):
    markup = "</script></textarea><script>alert(1)</script><img src=x onerror=alert(2)><a href=x>{{script}}</a>"
    lines = [
        f"GPU 0: {markup}",
        "```",
        f"FAILED: {markup}.o",
        f"{markup}.cpp:1:10: fatal error: {markup}.h: No such file or directory ``` [x](x) ![x](x)",
        "~~~html",
        markup,
    ]
    log = saved(tmp_path, "\n".join(lines), "<img src=x onerror=alert(3)>.log")
    visitor.pick(log)
    assert visitor.texts("#log [data-line='6']") == [markup]
    assert markup in visitor.texts("#findings .evidence")[0]
    assert visitor.page.locator("main :is(script, img, a[href=x])").count() == 0
    assert visitor.copied("Copy report") == printed(torchmake, log, "explain", "--markdown")
    assert visitor.page.url == visitor.address + "#explain"
    links = visitor.page.locator("a").evaluate_all("links => links.map(link => link.href)")
    assert not any("alert" in link for link in links)
