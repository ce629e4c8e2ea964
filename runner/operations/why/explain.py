"""Why something is not running now, or what happened at a scheduled time. It only reads."""

import os
import time
from collections import Counter
from collections.abc import Iterator, Sequence

from runner.model.definitions import Job, Workflow
from runner.model.errors import InvalidProjectError, Problem
from runner.model.text import counted
from runner.operations.project.last_good import with_last_good
from runner.operations.project.redaction import redacted
from runner.operations.project.time_options import read_time
from runner.operations.project.workspace import Workspace
from runner.operations.queries.status import STALL_TIMEOUT
from runner.operations.why.context import WhyContext
from runner.operations.why.jobs import JobExplainer, starts_itself
from runner.operations.why.slots import SlotExplainer
from runner.operations.why.types import MAX_SHOWN, WhyAnswer, WhyReason, WhyView, first_few, reason
from runner.timing import iso

__all__ = ["WhyReason", "WhyView", "why"]

MAX_JOBS_IN_FULL = 3


@redacted
def why(workspace: Workspace, target: str, at: str | None = None) -> WhyView:
    workspace = with_last_good(workspace)
    with workspace.reading() as store:
        context = WhyContext(workspace, store, time.time())
        try:
            workflow, task = workspace.locate(target)
        except InvalidProjectError as error:
            return _about_broken(context, target, error.problems, at)
        return _about(context, workflow, task.name if task else "", at)


def _about(context: WhyContext, workflow: Workflow, task: str, at: str | None) -> WhyView:
    name = f"{workflow.name}/{task}" if task else workflow.name
    jobs = [workflow.job_of(task)] if task else workflow.jobs
    explainer = JobExplainer(context)
    if at is None:
        asked, problems = None, list(_problems(context, workflow, jobs))
        answers = [explainer.answer(workflow, job, task) for job in jobs]
    else:
        slots = SlotExplainer(context, explainer.runs)
        asked, problems = iso(read_time(at, jobs[0].timezone, "at"), jobs[0].timezone), []
        answers = [slots.answer(workflow, job, task, read_time(at, job.timezone, "at")) for job in jobs]
    answer = answers[0] if len(jobs) == 1 else _summary(jobs, answers, "without a run" if at else "not due")
    return {
        "name": name,
        "at": asked,
        "headline": f"'{name}' {answer.verdict}" + ("" if answer.verdict[-1] in ".?!" else "."),
        "reasons": problems + answer.reasons,
    }


def _summary(jobs: Sequence[Job], answers: Sequence[WhyAnswer], idle: str) -> WhyAnswer:
    """Those that need attention come first. `idle` is the word for the others."""
    pairs = sorted(zip(jobs, answers, strict=True), key=lambda pair: pair[1].mark in (None, "success"))
    reasons = first_few(pairs, lambda pair: pair[1].about(pair[0].name), "jobs")
    if len(jobs) > MAX_JOBS_IN_FULL:
        reasons = [{**each, "parts": []} for each in reasons]
        reasons.append(reason("note", None, f"`flowrun why {jobs[0].workflow}/TASK` explains one in full"))
    if len({answer.verdict for answer in answers}) == 1:
        return WhyAnswer(answers[0].verdict, reasons)
    words = {None: idle, "problem": "unable to start", "success": "succeeded"}
    counts = Counter(words.get(answer.mark) or answer.mark for _, answer in pairs)
    return WhyAnswer(f"has {len(jobs):,} jobs: " + ", ".join(f"{n:,} {state}" for state, n in counts.items()), reasons)


def _problems(context: WhyContext, workflow: Workflow, jobs: Sequence[Job]) -> Iterator[WhyReason]:
    catalog, scheduler = context.workspace.catalog, context.scheduler
    yield from _errors(context, [each for each in catalog.problems if catalog.broken.get(each.file) == ""])
    if workflow.file in catalog.broken:
        errors = _errors(context, [each for each in catalog.problems if each.file == workflow.file])
        yield reason(
            "workflow", "problem", "its file has errors, so its last good version is in use", parts=list(errors)
        )
    if not workflow.enabled:
        file = os.path.relpath(workflow.file, catalog.root)
        yield reason("workflow", "problem", "the workflow is disabled", f"{file} has `enabled: false`")
    elif not any(starts_itself(job) and not context.is_paused(job) for job in jobs):
        return
    elif scheduler is None:
        yield reason("scheduler", "problem", "no scheduler is running", "`flowrun up` starts one")
    elif scheduler.alive and context.now - scheduler.heartbeat > STALL_TIMEOUT:
        text = f"the scheduler (pid {scheduler.pid}) has made no progress since"
        yield context.dated("scheduler", "problem", text, scheduler.heartbeat, workflow.timezone)


def _about_broken(context: WhyContext, target: str, problems: Sequence[Problem], at: str | None) -> WhyView:
    """Its history is explained with the definition that its last run had."""
    store, errors = context.store, list(_errors(context, problems))
    name = context.workspace.catalog.broken.get(problems[0].file) or target
    headline = f"'{name}' cannot be loaded, because its file has errors."
    runs = store.runs(name, 1) if store else []
    if not runs:
        zone = context.workspace.catalog.settings.timezone
        asked = None if at is None else iso(read_time(at, zone, "at"), zone)
        return {"name": name, "at": asked, "headline": headline, "reasons": errors}
    workflow, task = context.definition(runs[0]), target.partition("/")[2]
    view = _about(context, workflow, task if task in workflow.tasks else "", at)
    if at is None:
        earlier = reason("workflow", None, "as it was when it last ran", view["headline"], view["reasons"])
        return {**view, "headline": headline, "reasons": [*errors, earlier]}
    return {**view, "reasons": [*view["reasons"], *errors]}


def _errors(context: WhyContext, problems: Sequence[Problem]) -> Iterator[WhyReason]:
    def explain(error: Problem) -> WhyReason:
        return reason("file", "problem", f"line {error.line}: {error.message}", error.hint)

    errors = [problem for problem in problems if problem.severity == "error"]
    for file in list(dict.fromkeys(error.file for error in errors))[:MAX_SHOWN]:
        own = [error for error in errors if error.file == file]
        text = f"{os.path.relpath(file, context.workspace.root)} has {counted(len(own), 'error')}"
        yield reason("file", "problem", text, parts=first_few(own, explain, "errors"))
