"""The page's plans and its list of problems, their links, and what holds for every view."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from urllib.parse import quote

import pytest
from playwright.sync_api import expect


def test_a_plan_appears_and_its_link_asks_again(visitor, torchmake):
    page = visitor.page
    page.get_by_role("link", name="What works with my GPU?").click()
    page.get_by_label("GPU").fill("quadro k4200")
    page.keyboard.press("Enter")
    printed = torchmake("plan", "--gpu", "quadro k4200", "--json").stdout
    assert visitor.copied("Copy JSON") == printed
    plans = json.loads(printed)["plans"]
    assert visitor.copied("Copy the commands") == "\n".join(plans[0]["commands"])
    link = visitor.copied("Copy link")
    assert link == page.url

    visitor.visit(link)
    expect(page.locator("#plans h3")).to_have_text([f"{n}. {plan['title']}" for n, plan in enumerate(plans, 1)])
    expect(page.get_by_label("GPU")).to_have_value("quadro k4200")


@pytest.mark.parametrize(
    "question",
    [
        {"gpu": "RTX 3090", "os": "windows", "torch": "2.6", "cuda": "12.4"},
        {"gpu": "RTX 5090", "torch": "2.1"},
        {"gpu": "Radeon RX 7900 XTX"},
    ],
    ids=["windows", "no-plan", "amd"],
)
def test_a_linked_question_gets_the_json_of_the_program(visitor, torchmake, question):
    visitor.visit("#plan?" + "&".join(f"{name}={quote(value)}" for name, value in question.items()))
    printed = torchmake("plan", "--json", *(f"--{name}={value}" for name, value in question.items())).stdout
    assert visitor.copied("Copy JSON") == printed
    answer = json.loads(printed)
    assert len(visitor.texts("#plans .commands")) == len(answer["plans"] or answer["nearest"])


def test_a_plan_for_powershell(visitor):
    visitor.visit("#plan?gpu=rtx+3090&os=windows")
    expect(visitor.page.locator("#plans")).to_contain_text('set "')
    visitor.page.get_by_role("combobox", name="Shell").select_option("PowerShell")
    visitor.press("Show plans")
    expect(visitor.page.locator("#plans")).to_contain_text("$env:")


def test_a_refused_question_gets_a_message_and_no_link(visitor):
    markup = "<img src=x onerror=alert(1)>"
    visitor.visit("#plan")
    visitor.page.get_by_label("GPU").fill(markup)
    visitor.press("Show plans")
    expect(visitor.page.get_by_role("alert")).to_contain_text(f"'{markup}' is not a GPU")
    assert visitor.page.url == visitor.address + "#plan"
    visitor.visit(f"#problems?id={quote(markup)}")
    expect(visitor.page.get_by_role("alert")).to_contain_text(f"No problem is called '{markup}'")


def test_every_suggested_gpu_is_one_known_model(visitor, torchmake):
    names = visitor.page.locator("#gpus option").evaluate_all("options => options.map(option => option.value)")
    assert "Quadro K4200" in names and len(set(names)) == len(names)
    # The options are read, GPUs first, before any search.
    refusal = torchmake.json("plan", "--gpu", ",".join(names), "--torch", "?", status=2)["error"]
    assert refusal == "--torch ?: this is not a version"


def test_problems_are_searched_and_linked(visitor, torchmake):
    page = visitor.page
    visitor.visit("#problems")
    page.get_by_role("searchbox").fill("Unrecognized  RELOCATION")
    expect(page.locator("#matches")).to_contain_text(" of ")
    assert {problem["id"] for problem in torchmake.json("problems")["problems"]} < set(visitor.texts(".problem .id"))
    assert len(visitor.texts(".problem:visible")) < 5
    page.get_by_text("linker-too-old", exact=True).click()
    assert "binutils" in visitor.copied("Copy the commands")
    link = visitor.copied("Copy link")
    assert link == visitor.address + "#problems?id=linker-too-old"

    visitor.visit(link)
    expect(page.locator(".problem[open] .id")).to_have_text("linker-too-old")
    expect(page.locator(".problem[open]")).to_be_in_viewport()


def test_every_view_fits_a_phone(visitor):
    visitor.page.set_viewport_size({"width": 320, "height": 640})
    visitor.press("Try an example")
    visitor.page.locator(".facts summary").click()
    for link, shown in [
        ("#explain", ".row.error"),  # Other rows are laid out only while they are in sight.
        ("#plan?gpu=k4200", "#plans h3"),
        ("#problems?id=linker-too-old", ".problem[open]"),
    ]:
        visitor.page.goto(visitor.address + link)
        visitor.page.wait_for_selector(shown)
        assert visitor.page.evaluate("document.documentElement.scrollWidth") == 320, link


def test_from_a_host_it_works_and_its_policy_forbids_requests(browser):
    asked = []
    content = (Path(__file__).resolve().parents[2] / "build/torchmake.html").read_bytes()
    assert len(content) < 3_000_000

    class Host(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            self.wfile.write(content)

    with HTTPServer(("127.0.0.1", 0), Host) as host, browser.new_page() as page:
        threading.Thread(target=host.serve_forever, daemon=True).start()
        address = f"http://127.0.0.1:{host.server_port}"
        page.goto(address)
        page.get_by_role("button", name="Try an example").click()
        expect(page.locator("#log .error")).to_be_visible()
        for place in (page, page.workers[0]):
            assert place.evaluate("to => fetch(to).then(() => 'sent', () => 'refused')", address + "/x") == "refused"
        host.shutdown()
    assert asked == ["/"]


def test_the_page_carries_its_libraries_notices(visitor):
    visitor.page.get_by_text("Licences", exact=True).click()
    notices = visitor.page.locator("#notices")
    expect(notices).to_be_visible()
    for holder in (
        "the torchmake contributors",
        "Google",
        "Lucent",
        "Victor Zverovich",
        "Niels Lohmann",
        "Rich Felker",
    ):
        expect(notices).to_contain_text(holder)
    visitor.page.set_viewport_size({"width": 360, "height": 800})
    assert visitor.page.evaluate("document.documentElement.scrollWidth") <= 360
