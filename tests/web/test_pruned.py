"""What the HTTP API and the page say of things that retention has removed."""

import httpx
import pytest
from playwright.sync_api import expect

BIG = 'head -c 1500000 /dev/zero | tr "\\0" x | tee "$FLOWRUN_RUN_DIR/f"'


@pytest.fixture
def pruned(box):
    """Run 1 has lost its log and its scratch folder, and three slots their records."""
    box.write("flowrun.yaml", "retention: {runs: 20, size: 1MB}")
    box.write("big.yaml", f"tasks:\n  a: {BIG}\n  b: {{needs: a, run: 'false'}}")
    box.write("w.yaml", "schedule: daily\ntasks: {t: 'true'}")
    box.flowrun("run", "big", status=1)
    box.flowrun("backfill", "w", "--from", "2020-01-01", "--to", "2020-01-23")
    assert box.json("prune").items() >= {"runs": 3, "scratch_folders": 1, "logs": 1}.items()
    return box


def test_the_api_says_what_is_gone(pruned, site):
    site.start(scheduler=False)
    with httpx.Client(base_url=site.url, headers={"Authorization": f"Bearer {site.token}"}, trust_env=False) as api:
        answer = api.post("/api/backfill", json={"name": "w", "from": "2020-01-01", "to": "2020-01-23"}).json()
        assert (answer["count"], answer["pruned"], answer["started"]) == (0, 3, False)
        assert api.get("/api/runs/1/log?task=a").json()["pruned"]
        assert not api.get("/api/runs/9/log?task=t").json()["pruned"]
        refusal = api.post("/api/runs/1/retry", json={})
        assert refusal.status_code == 400 and 'with {"from": "a"}' in refusal.json()["hint"]


def test_the_page_says_what_is_gone(pruned, site):
    site.start(scheduler=False)
    page = site.open("/runs/1?task=a")
    expect(page.get_by_text("The logs of this run were pruned")).to_be_visible()
    page = site.open("/workflows/w")
    page.get_by_role("button", name="Backfill").click()
    page.get_by_label("From").fill("2020-01-01")
    page.get_by_label("To, inclusive").fill("2020-01-23")
    page.get_by_role("button", name="Show slots").click()
    expect(page.get_by_text("Left out: 3 slots")).to_be_visible()
