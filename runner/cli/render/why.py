"""A headline, and the tree of reasons under it."""

from collections.abc import Iterator, Sequence

from runner.cli.ansi import one_line, paint
from runner.cli.render import formatting
from runner.cli.terminal import Terminal
from runner.operations.why.explain import WhyReason, WhyView

SIGNS = {
    **formatting.SIGNS,
    "true": formatting.SIGNS["success"],
    "false": formatting.SIGNS["failed"],
    "unknown": paint("?", "warn"),
    "problem": paint("!", "bad"),
}


def why_lines(screen: Terminal, view: WhyView, now: float, flags: Sequence[str]) -> Iterator[str]:
    yield from screen.wrap(paint(one_line(view["headline"]), "bold"))
    yield from _branches(screen, view["reasons"], "", now, flags)


def _branches(
    screen: Terminal, reasons: Sequence[WhyReason], trunk: str, now: float, flags: Sequence[str]
) -> Iterator[str]:
    for number, reason in enumerate(reasons, 1):
        fork, below = ("└─ ", "   ") if number == len(reasons) else ("├─ ", "│  ")
        sign = SIGNS.get(reason["state"] or "") or paint("→" if reason["kind"] == "next" else "·", "accent")
        lead = f"{paint(trunk + fork, 'dim')}{sign} "
        under = paint(trunk + below + ("│ " if reason["parts"] else "  "), "dim")
        text = one_line(reason["text"]) + (f" ({formatting.relative(reason['time'], now)})" if reason["time"] else "")
        note = paint(one_line(reason["note"]), "dim")
        whole = formatting.dotted(text, note)
        indent = screen.measure(lead)
        for paragraph in [whole] if indent + screen.measure(whole) <= screen.width else filter(None, [text, note]):
            for line in screen.wrap(paragraph, " " * indent):
                yield lead + line[indent:]
                lead = under
        if words := reason["command"]:  # never wrapped, so that it can be pasted
            options = words[2:] if words[0] == "backfill" else []  # The other commands have only arguments.
            line = formatting.command_line(*words[: len(words) - len(options)], options=[*options, *flags])
            yield under + paint(line, "accent")
        yield from _branches(screen, reason["parts"], trunk + below, now, flags)
