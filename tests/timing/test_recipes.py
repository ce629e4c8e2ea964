"""The times that the timing page states."""

import re
from datetime import datetime
from itertools import islice
from pathlib import Path

import pytest
import yaml

from runner import Schedule

PAGE = (Path(__file__).parents[2] / "docs" / "timing.md").read_text()
RECIPES = re.findall(r"^\| (.+) \| `(.+)` \| (.+) \|$", PAGE.split("\n## ")[1], re.MULTILINE)


def test_every_row_is_read():
    assert len(RECIPES) == PAGE.split("\n## ")[1].count("\n| ") - 1


@pytest.mark.parametrize(("purpose", "rule", "times"), RECIPES, ids=[row[0] for row in RECIPES])
def test_recipe(purpose, rule, times):
    slots = Schedule.parse(yaml.load(rule, yaml.BaseLoader)).between(datetime(2029, 1, 1, 12), datetime.max)
    assert ", ".join(f"{slot:%Y-%m-%d %H:%M}" for slot in islice(slots, 2)) == times
