"""The HTML report in a real browser. Any console message, dialog or request fails a test."""

import html

import pytest
from playwright.sync_api import expect

from reports import examples

expect.set_options(timeout=30_000)


def choose(page, label, option):
    page.get_by_label(label, exact=True).select_option(label=option)


def open_all_findings(page):
    page.wait_for_selector("#findings")
    page.evaluate("document.querySelector('#findings > button').click()")
    page.evaluate("document.querySelectorAll('summary').forEach((summary) => summary.click())")
    expect(page.locator("#findings .facts")).to_have_count(14)


def test_first_screen_of_a_real_run_says_what_where_and_how_fast(cmt, visit):
    leak = cmt.run(cmt.program("trainer"), options=["-o", "run.html"]).finding("leak")
    page = visit(cmt.folder / "run.html")
    figures = page.locator("#worst .figure")
    expect(figures).to_have_text(["3.2 MiB", f"trainer.cu:{leak['site']['line']}", "+32.5 KiB"])
    expect(page.locator("#verdict")).to_contain_text("Failed")
    expect(page.locator("#worst .source")).to_contain_text("cudaMalloc(&activations")
    for part in "#verdict", "#worst .facts", "#worst .source", ".chart":
        expect(page.locator(part)).to_be_in_viewport(ratio=1)
    expect(page.locator("#span tbody tr").first).to_contain_text("Net::forward3.2 MiB")


@pytest.mark.parametrize(
    ("example", "title"),
    [
        (examples.clean, "Nothing leaks"),
        (examples.incomplete, "cannot be judged"),
        (examples.killed_and_allowed, "in the part of the run that was seen"),
        (lambda: examples.incomplete() | {"processes": [], "findings": [], "usage": []}, "cannot"),
    ],
)
def test_page_without_a_failing_finding(render, visit, example, title):
    expect(visit(render(example(), "out.html")).locator("#worst h2")).to_contain_text(title)


def test_page_of_a_run_seen_in_part_claims_nothing_about_the_rest(render, visit):
    page = visit(render(examples.partial(), "out.html"))
    expect(page.locator("#worst h2")).to_contain_text("in the part of the run that was seen")
    expect(page.locator("#worst .facts")).to_contain_text("not shown")


def test_findings_and_tables(render, visit):
    page = visit(render(examples.everything(), "out.html"))
    open_all_findings(page)
    history = page.locator("details", has_text="double-free").locator(".history > li")
    expect(history).to_contain_text(["allocated", "first freed", "freed again"])
    expect(history).to_have_class(["alloc", "free", "wrong"])
    page.get_by_text("All 5 frames").first.click()
    for part, text in {
        "main": "libc.so.6+0x2724a",
        "#findings": "largest free gap was 9 MiB",
        "#comparison": "+3.8 MiB",
        "#iterations": "epoch#5",
        "#pools": "XLA_PYTHON_CLIENT_ALLOCATOR",
        "#balance": "Context520 MiB",
        "#copies": "host-to-device",
        "#policy": "matched nothing",
        ".chart": "out of memory",
    }.items():
        expect(page.locator(part)).to_contain_text(text)


def test_selecting_a_span_lists_what_it_left_behind(render, visit):
    page = visit(render(examples.unfiltered(), "out.html"))
    box = page.locator(".chart .band").first.bounding_box()
    page.mouse.move(box["x"] + box["width"] / 3, box["y"])
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] - 2, box["y"])
    page.mouse.up()
    rows = page.locator("#span tbody tr")
    expect(rows).to_contain_text(["Net::forward5.7 MiB+2.9 MiB", "in hidden4 MiB+2 MiB"])
    page.get_by_role("slider", name="From").press("ArrowRight")
    expect(page.locator("#span h3")).to_contain_text("(after epoch#4)")
    expect(rows.first).to_contain_text("+1.4 MiB")


def test_flame_graph_zooms_searches_and_follows_the_keyboard(render, visit):
    page = visit(render(examples.unfiltered(), "out.html"))
    boxes, status = page.locator(".flame button"), page.locator("#flame .status")
    expect(boxes.first).to_have_text("all 26 MiB")
    boxes.first.focus()
    for key in "ArrowDown", "ArrowRight", "Enter":
        page.keyboard.press(key)
    expect(status).to_contain_text("main (main.cu:12): 6 MiB in 314 blocks")
    expect(boxes.filter(has_text="search.py")).to_have_count(0)
    page.keyboard.press("Escape")
    boxes.filter(has_text="hidden").click()
    expect(boxes.filter(has_text="main.cu")).to_have_count(0)
    choose(page, "Bytes", "allocated in total")
    expect(boxes.first).to_have_text("all 41.6 MiB")
    choose(page, "Frames", "all")
    expect(boxes.filter(has_text="libc.so.6")).to_have_count(1)
    page.get_by_label("Search frames").fill("FORWARD")
    expect(page.locator(".flame .match")).to_have_count(1)
    expect(page.locator("#flame output")).to_have_text("11.5 MiB in 2 matching stacks")


def test_filters(render, visit):
    page = visit(render(examples.unfiltered(), "out.html"))
    findings, whole = page.locator("details.finding"), page.locator(".flame button").first
    choose(page, "Process", "rank 1")
    expect(findings).to_have_count(2)
    expect(whole).to_have_text("all 238.4 KiB")
    choose(page, "Process", "all")
    choose(page, "Device", "GPU 1")
    expect(findings).to_contain_text(["managed memory"])
    expect(page.locator("#pools tbody tr")).to_have_count(1)
    choose(page, "Device", "all")
    choose(page, "Resource", "pool-block")
    expect(findings).to_have_count(2)
    expect(page.locator("#worst .source")).to_contain_text("losses.append")
    expect(page.locator("#worst .figure")).to_have_text(["4 MiB", "search.py:9", "+1 MiB"])
    expect(whole).to_have_text("all 4 MiB")


def test_theme_follows_the_system_and_the_button(render, visit):
    page = visit(render(examples.clean(), "out.html"), color_scheme="dark")
    expect(page.locator("html")).to_have_css("color-scheme", "dark")
    page.locator("#theme").press("Enter")
    expect(page.locator("html")).to_have_css("color-scheme", "light")


def test_users_text_shows_as_text(render, visit):
    page = visit(render(examples.tricky(), "out.html"))
    open_all_findings(page)
    for part in "header", "#worst", "#timeline", "#flame", "#iterations", "#pools", "#notes":
        expect(page.locator(part)).to_contain_text(examples.MARKUP)
    expect(page.locator("img, a")).to_have_count(0)
    expect(page.locator("#notes")).to_contain_text(r"\x1b]0;title\x07\x9b\u202e")


def test_without_scripts_the_text_report_shows(render, visit):
    page = visit(render(examples.tricky(), "out.html"), java_script_enabled=False)
    expect(page.locator("#plain")).to_contain_text(examples.MARKUP)
    expect(page.locator("#plain")).to_contain_text("cumemtrace: FAILED")


def test_page_works_in_a_sandboxed_frame_as_in_a_notebook(render, visit, tmp_path):
    content = html.escape(render(examples.leaky(), "out.html").read_text())
    notebook = tmp_path / "notebook.html"
    notebook.write_text(f'<meta charset=utf-8><iframe sandbox=allow-scripts srcdoc="{content}">')
    expect(visit(notebook).frame_locator("iframe").locator("#worst")).to_contain_text("net.cu:41")


def test_ten_thousand_stacks(render, visit):
    path = render(examples.large(), "out.html")
    assert path.stat().st_size < 10_000_000
    page = visit(path)
    assert page.locator("#findings h2").text_content() == "Findings (10,000)"
    assert page.locator("*").count() < 5000


def test_out_of_memory_of_a_real_run_is_drawn_where_it_happened(cmt, visit):
    cmt.run(cmt.compile(examples.SMALL_LEAKS), options=["--fail-alloc", "22", "-o", "run.html"])
    page = visit(cmt.folder / "run.html")
    expect(page.locator(".chart")).to_contain_text("out of memory")
    at = float(page.locator(".chart .shortage").get_attribute("x1"))
    marks = [float(mark.get_attribute("x1")) for mark in page.locator(".chart .mark").all()]
    assert marks[5] < at < marks[15]


def test_chart_opens_on_the_memory_that_leaks_and_can_show_a_site_alone(cmt, visit):
    cmt.run(cmt.compile(examples.SMALL_LEAKS), options=["-o", "run.html"])
    page = visit(cmt.folder / "run.html")
    title, rows = page.locator("#timeline h2"), page.locator("#span tbody tr")
    expect(title).to_have_text("pinned memory over time")
    expect(rows).to_contain_text(["in main20 MiB20 MiB"])
    choose(page, "Device", "GPU 0")
    choose(page, "Resource", "device")
    rows.get_by_role("button").first.press("Enter")
    expect(rows).to_contain_text(["in main20 KiB20 KiB"])
    expect(page.locator(".chart")).to_contain_text("15 KiB")
    page.keyboard.press("Enter")
    expect(title).to_have_text("device memory over time")


def test_failed_run_shows_at_once_that_it_was_also_incomplete(render, visit):
    report = examples.leaky() | {"notices": examples.incomplete()["notices"]}
    page = visit(render(report, "out.html"))
    expect(page.get_by_text("pid 4711 was killed").first).to_be_in_viewport()
