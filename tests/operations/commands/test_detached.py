"""Stored orders, and the detached processes that carry them out."""

import getpass
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import wait_for

from runner.model.errors import FlowrunError, spell
from runner.model.records import Order
from runner.operations.commands import control
from runner.operations.commands.detached import DetachedCommands, carry_out
from runner.operations.project.workspace import Workspace
from runner.store import orders

RETRY = Order("retry", 1, arguments={"start": None, "latest": False})


@pytest.fixture
def workspace(box, any_database):
    """Its run 1 has failed."""
    box.write("w.yaml", "{schedule: daily, tasks: {t: 'echo tried >> tries.txt; exit 1'}}")
    box.flowrun("run", "w", status=1)
    return Workspace(str(box.folder), str(box.state))


def add(workspace, order):
    with control.writing(workspace) as store:
        return orders.add(store.database, order)


def test_the_same_order_given_twice_is_carried_out_once(box, workspace):
    [order_id] = {add(workspace, RETRY._replace(author=author)) for author in ("ana", "bo")}
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda _: carry_out(Workspace(workspace.root, workspace.state_dir), order_id), range(2)))
    assert box.read("tries.txt") == ["tried"] * 2


def test_an_order_that_nobody_carried_out_in_time_starts_nothing(box, workspace):
    order_id = add(workspace, RETRY._replace(expires=1))
    box.flowrun("tick")
    carry_out(workspace, order_id)
    assert box.read("tries.txt") == ["tried"]
    assert add(workspace, RETRY) != order_id


def test_a_refusal_comes_back_with_its_hint_and_its_arguments(workspace, monkeypatch):
    monkeypatch.setattr("runner.operations.commands.detached.START_TIMEOUT", 60)
    with pytest.raises(FlowrunError, match="has no task 'tt'") as refused:
        DetachedCommands().submit(workspace, RETRY._replace(arguments={"start": "tt", "latest": False}))
    assert "'t'" in refused.value.hint
    backwards = {"target": "w", "start": "2020-01-02", "end": "2020-01-01", "rerun": False}
    with pytest.raises(FlowrunError) as refused:
        DetachedCommands().submit(workspace, Order("backfill", arguments=backwards))
    assert spell(refused.value.message, lambda argument: argument.name.upper()) == "TO is before FROM"


def test_an_order_names_its_author(box, workspace):
    box.write("gated.yaml", "{schedule: {immediately: true}, tasks: {t: {approval: Sure, run: 'true'}}}")
    box.flowrun("tick")
    [run] = wait_for(lambda: box.history("gated"))
    control.approve(workspace, str(run["id"]), "t")
    with workspace.reading() as store:
        [(_, order)] = orders.waiting(store.database)
    assert (order.kind, order.task, order.author) == ("approve", "t", getpass.getuser())
