"""The HTML report writes sizes as the command does."""

from support.build import REPO


def test_javascript_writes_sizes_as_the_command_does(browser):
    lines = (REPO / "tests/support/sizes.txt").read_text().splitlines()
    expected = dict(line.split(" ", 1) for line in lines)
    page = browser.new_page()
    page.add_script_tag(path=REPO / "src/render/html/words.js")
    assert {size: page.evaluate(f"size({size})") for size in expected} == expected
    page.close()
