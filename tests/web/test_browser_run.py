"""A run's view, its logs and its actions, in a real browser."""

import json
import re

import pytest
from playwright.sync_api import expect
from support import wait_for

MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture
def start(site, box):
    """Starts a run of these tasks from the page, which then shows it."""

    def start(tasks):
        box.write("flow.yaml", json.dumps({"tasks": tasks}))
        page = site.open("/workflows/flow")
        press(page, "Run")
        press(page, "Start run")
        expect(page.locator(".dag-node")).to_have_count(len(tasks))
        expect(page).to_have_url(re.compile("#/runs/"))
        return page

    return start


def press(within, name, role="button"):
    within.get_by_role(role, name=name, exact=True).click()


def ends_as(page, state):
    expect(page.locator(".page-head .badge")).to_have_text(state)


def test_a_failed_run_opens_on_its_failure_and_the_address_keeps_tab_task_and_attempt(start):
    printing = rf'printf "\033]0;title\007\033[2J\033[31mtry $FLOWRUN_ATTEMPT\033[0m {MARKUP}\n"; exit 3'
    page = start(
        {
            "first": {"run": f"echo '{MARKUP}'", "output": "text"},
            MARKUP: {"needs": "first", "run": printing, "retry": {"times": 1, "delay": "10ms"}},
        }
    )
    ends_as(page, "failed")
    page.reload()
    expect(page.locator(".task-panel h2")).to_have_text(MARKUP)
    expect(page.locator(".dag-node.state-failed.chosen")).to_contain_text(MARKUP)
    expect(page.locator(".log-text")).to_have_text(f"try 2 {MARKUP}")
    expect(page.locator(".log-text span")).to_have_css("color", "rgb(255, 123, 114)")
    page.get_by_role("button", name="Attempt 1").click()
    expect(page.locator(".log-text")).to_have_text(f"try 1 {MARKUP}")
    press(page, "Gantt", "link")
    page.reload()
    expect(page.locator(".log-text")).to_have_text(f"try 1 {MARKUP}")
    expect(page.locator(".gantt-bar")).to_have_count(3)
    page.locator(".gantt-row").first.click()
    expect(page.locator(".task-output")).to_have_text(MARKUP)
    expect(page.locator("main img")).to_have_count(0)


def test_items_and_child_runs_lead_to_their_logs(start, box):
    box.write("inner.yaml", "tasks: {deep: echo from inside}")
    page = start({"each": {"foreach": ["a", MARKUP], "run": 'echo "got $FLOWRUN_ITEM"'}, "sub": {"workflow": "inner"}})
    ends_as(page, "success")
    page.locator('[data-task="each"]').click()
    page.locator(".task-items button", has_text=MARKUP).click()
    expect(page.locator(".log-text")).to_have_text(f"got {MARKUP}")
    page.locator('[data-task="sub"]').click()
    page.locator(".task-side").get_by_role("link").click()
    expect(page.locator(".log-text")).to_have_text("from inside")
    page.locator(".facts.across").get_by_role("link").click()
    expect(page.locator("h1")).to_contain_text("flow")


def test_a_log_follows_and_a_refresh_disturbs_neither_zoom_nor_typing_nor_scrolling(start, box):
    gates = [box.root / name for name in ("one", "two")]
    wait = "until [ -e '{}' ]; do sleep 0.05; done".format
    page = start({"talk": f"printf '\\033[32m'; seq 200; {wait(gates[0])}; echo middle; {wait(gates[1])}; echo last"})
    log, scroller, layer = page.locator(".log-text"), page.locator(".log-scroll"), page.locator(".dag-frame > g")
    expect(log).to_contain_text("200")
    gates[0].touch()
    expect(log.locator("span", has_text="middle")).to_have_css("color", "rgb(86, 211, 100)")
    assert scroller.evaluate("node => node.scrollHeight - node.scrollTop - node.clientHeight") < 2
    press(page, "Zoom in")
    zoom = layer.get_attribute("transform")
    scroller.evaluate("node => node.scrollTo(0, 500)")
    page.get_by_label("Search the log").fill("half a wo")
    gates[1].touch()
    ends_as(page, "success")
    expect(log).to_contain_text("last")
    expect(page.get_by_label("Search the log")).to_be_focused()
    expect(page.get_by_label("Search the log")).to_have_value("half a wo")
    assert (layer.get_attribute("transform"), scroller.evaluate("node => node.scrollTop")) == (zoom, 500)


def test_a_long_log_is_searched_scrolled_and_downloaded_through_a_bounded_window(start):
    page = start({"loud": "seq -f 'line %.0f é' 300000"})
    log, scroller = page.locator(".log-text"), page.locator(".log-scroll")
    expect(log).to_contain_text("line 300000 é")
    page.get_by_label("Search the log").fill("LINE 150000 ")
    page.keyboard.press("Enter")
    expect(log.locator("mark")).to_have_text("line 150000 é")
    for edge in [0] * 2 + [10**7] * 7:
        before = log.text_content()
        scroller.evaluate("(node, top) => node.scrollTo(0, top)", edge)
        wait_for(lambda before=before: log.text_content() != before)
    lines = log.text_content().splitlines()[:-1]
    first = int(lines[0].split()[1])
    assert lines == [f"line {first + n} é" for n in range(len(lines))]
    assert 10_000 < len(lines) < 30_000
    with page.expect_download() as saved:
        press(page, "Download")
    assert saved.value.path().read_bytes().count(b"\n") == 300_000


def test_approve_and_then_cancel(start):
    page = start({"gate": {"approval": MARKUP, "run": "echo through; sleep 60"}})
    expect(page.locator(".detail-notice", has_text="needs approval")).to_contain_text(MARKUP)
    press(page, "Approve")
    expect(page.locator(".log-text")).to_have_text("through")
    press(page, "Cancel")
    press(page, "Cancel run")
    ends_as(page, "cancelled")


def test_retry_with_todays_file_and_then_from_a_task(start, box):
    page = start({"a": "echo a $FLOWRUN_ATTEMPT", "b": {"needs": "a", "run": "exit 1"}})
    ends_as(page, "failed")
    box.write("flow.yaml", "tasks: {a: echo a $FLOWRUN_ATTEMPT, b: {needs: a, run: echo mended}}")
    press(page, "Retry")
    page.get_by_label("Use today's file").check()
    press(page.locator("dialog"), "Retry")
    ends_as(page, "success")
    page.locator('[data-task="a"]').click()
    expect(page.locator(".log-text")).to_have_text("a 1")
    press(page, "Retry from here")
    press(page.locator("dialog"), "Retry")
    expect(page.locator(".log-text")).to_have_text("a 2")


def test_on_a_phone_the_graph_fits_and_the_banner_leads_to_the_failed_item(start, page):
    page.set_viewport_size({"width": 390, "height": 800})
    each = {"needs": "b", "foreach": ["eu", "us"], "run": 'echo "in $FLOWRUN_ITEM"; test $FLOWRUN_ITEM = eu'}
    start({"a": "true", "b": {"needs": "a", "run": "true"}, "each": each})
    ends_as(page, "failed")
    expect(page.locator('[data-task="each"]')).to_contain_text("1 of 2 failed")
    page.locator(".dag-frame").scroll_into_view_if_needed()
    for name in ("a", "each"):
        expect(page.locator(f'[data-task="{name}"]')).to_be_in_viewport(ratio=0.99)
    press(page, "Gantt", "link")
    expect(page.locator(".gantt-name").last).to_have_text("each/1 · us")
    press(page, "Log of each/1 · us")
    expect(page.locator(".log-text")).to_have_text("in us")
    expect(page.locator(".log-scroll")).to_be_in_viewport(ratio=0.99)
