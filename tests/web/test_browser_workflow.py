"""A workflow's view and its actions, in a real browser."""

import json
import re

import pytest
from playwright.sync_api import expect

MARKUP = "<img src=x onerror=alert(1)>"
TWO_JOBS = f"""
description: {MARKUP}
schedule: daily at 02:00
tasks:
  extract: echo one
  "{MARKUP}": {{needs: extract, run: echo two}}
  report: {{schedule: daily at 08:00, run: echo three}}
"""


@pytest.fixture
def sales(box):
    box.write("sales.yaml", TWO_JOBS)


def press(within, name, role="button"):
    within.get_by_role(role, name=name, exact=True).click()


def test_each_tab_shows_its_part_with_markup_as_text(site, sales):
    page = site.open("/workflows/sales")
    expect(page.locator(".detail-job strong")).to_have_text(["at 02:00 every day", "at 08:00 every day"])
    page.locator(".dag-node", has_text=MARKUP).click()
    expect(page.locator(".node-about")).to_contain_text("$ echo two")
    press(page, "Source", "link")
    expect(page.locator(".source")).to_contain_text(f"description: {MARKUP}")
    press(page, "Why", "link")
    expect(page.locator(".why h3")).to_contain_text(f"sales/{MARKUP}")
    page.expected_errors.append("400")
    page.get_by_placeholder("now, or").fill("some day")
    page.keyboard.press("Enter")
    expect(page.locator(".why .problem")).to_contain_text("some day")
    page.get_by_placeholder("now, or").fill("2020-01-01 02:00")
    page.keyboard.press("Enter")
    expect(page.locator(".why h3")).to_contain_text("2020-01-01")
    expect(page.locator("main img")).to_have_count(0)


def test_a_backfill_shows_its_slots_first_and_then_fills_the_grid_and_the_trend(site, sales):
    page = site.open("/workflows/sales?tab=grid")
    expect(page.get_by_text("No runs yet")).to_be_visible()
    press(page, "Backfill")
    page.locator("dialog").get_by_label("Jobs").select_option(label="Only the job sales")
    page.get_by_label("From").fill("2024-03-01")
    page.get_by_label("To, inclusive").fill("2024-03-03")
    press(page, "Show slots")
    expect(page.locator(".form-slots li")).to_have_count(3)
    page.get_by_label("To, inclusive").fill("2024-03-02")
    press(page, "Show slots")
    press(page, "Run 2 slots")
    expect(page.locator(".grid-table tbody a.state-success")).to_have_count(4)
    press(page, "Durations", "link")
    expect(page.locator(".trend a")).to_have_count(2)
    page.locator(".trend a").first.press("Enter")
    expect(page).to_have_url(re.compile(r"#/runs/\d+$"))


def test_pause_and_resume_reach_one_job_or_all(site, sales):
    page = site.open("/workflows/sales")
    jobs = page.locator(".detail-job")
    press(jobs.first, "Pause")
    expect(jobs.get_by_role("button")).to_have_text(["Resume", "Pause"])
    press(page.locator(".page-head"), "Pause")
    expect(jobs.get_by_role("button")).to_have_text(["Resume", "Resume"])
    press(page.locator(".page-head"), "Resume")
    expect(jobs.get_by_role("button")).to_have_text(["Pause", "Pause"])


@pytest.mark.parametrize(("scope", "tasks"), [("All 3 tasks", 3), ("Only the job sales", 2)])
def test_a_run_takes_the_chosen_job(site, sales, scope, tasks):
    page = site.open("/workflows/sales")
    press(page, "Run")
    page.get_by_label("What to run").select_option(label=scope)
    press(page, "Start run")
    expect(page.locator(".detail-tally")).to_have_text([f"{tasks} success"])


def test_the_form_is_made_from_the_parameters_and_shows_a_refusal(site, box):
    params = {
        "note": {"type": "string", "description": MARKUP},
        "region": {"enum": ["eu", "us"], "default": "eu"},
        "rows": {"type": "integer", "default": 5},
        "code": {"default": "a", "pattern": "[a-z]"},
        "full": False,
    }
    box.write("form.yaml", json.dumps({"params": params, "tasks": {"say": 'echo "$note $region $rows $code $full"'}}))
    page = site.open("/workflows/form")
    page.expected_errors.append("400")
    press(page, "Run")
    expect(page.locator("dialog")).to_contain_text(MARKUP)
    expect(page.locator("dialog input:invalid")).to_have_count(1)
    page.locator("dialog").get_by_label("note").fill(MARKUP)
    page.locator("dialog").get_by_label("region").select_option("us")
    page.locator("dialog").get_by_label("full").select_option("true")
    page.locator("dialog").get_by_label("code").fill("42")
    press(page, "Start run")
    expect(page.locator("dialog .problem")).to_contain_text("'code'")
    page.locator("dialog").get_by_label("code").fill("z")
    press(page, "Start run")
    expect(page.locator(".log-text")).to_have_text(f"{MARKUP} us 5 z true")
    expect(page.locator(".detail-param").first).to_have_text(f"note={MARKUP}")
    expect(page.locator("main img")).to_have_count(0)


def test_a_task_among_a_thousand_is_found_and_the_keyboard_follows_its_needs(site, box):
    tasks = {f"t{n}": {"run": "true", "needs": [f"t{n - 20}"] if n >= 20 else []} for n in range(1000)}
    box.write("big.yaml", json.dumps({"tasks": tasks}))
    page = site.open("/workflows/big")
    expect(page.locator(".dag-node")).to_have_count(1000)
    page.get_by_label("Find a task").fill("t777")
    page.keyboard.press("Enter")
    expect(page.locator('.chosen[data-task="t777"]')).to_be_in_viewport()
    page.locator('[data-task="t777"]').press("ArrowLeft")
    page.keyboard.press("Enter")
    expect(page.locator(".node-about h3")).to_have_text("t757")


def test_a_file_that_was_never_valid_shows_its_problems_and_source_until_it_is_mended(site, box):
    box.write("new.yaml", "tasks: {a: {rnu: echo}}")
    site.start(scheduler=False)
    page = site.open("/workflows/new")
    expect(page.locator("h1")).to_have_text("new")
    expect(page.locator(".source")).to_contain_text("did you mean 'run'")
    box.write("new.yaml", "tasks: {a: {run: echo}}")
    expect(page.locator(".detail-actions button")).to_have_text(["Pause", "Run"])
    expect(page.locator(".detail-job")).to_contain_text("Next run · UTC")
