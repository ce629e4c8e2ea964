"""A dependency graph as text, Mermaid or Graphviz."""

from collections.abc import Iterator, Sequence

from runner.cli.render import stages
from runner.cli.screen import Screen
from runner.cli.text import one_line, paint
from runner.operations.views import GraphView


def text_lines(screen: Screen, graphs: Sequence[GraphView]) -> Iterator[str]:
    for index, graph in enumerate(graphs):
        if index:
            yield ""
        yield f"{paint(one_line(graph['workflow']), 'bold')}  {paint(stages.shape(graph['tasks']), 'dim')}"
        yield from stages.stage_lines(screen, graph["tasks"], in_full=True)


def mermaid_lines(graphs: Sequence[GraphView]) -> Iterator[str]:
    yield "flowchart LR"
    for index, graph in enumerate(graphs):
        ids = _node_ids(index, graph)
        yield f"  subgraph w{index}[{_mermaid_label(graph['workflow'])}]"
        for name, node in ids.items():
            yield f"    {node}[{_mermaid_label(name)}]"
        for need, task, upon in _edges(graph, ids):
            yield f"    {need} -.->|{upon}| {task}" if upon else f"    {need} --> {task}"
        yield "  end"


def dot_lines(graphs: Sequence[GraphView]) -> Iterator[str]:
    yield "digraph flowrun {"
    yield "  rankdir=LR;"
    yield "  node [shape=box, style=rounded];"
    for index, graph in enumerate(graphs):
        ids = _node_ids(index, graph)
        yield f"  subgraph cluster_{index} {{"
        yield f"    label={_dot_label(graph['workflow'])};"
        for name, node in ids.items():
            yield f"    {node} [label={_dot_label(name)}];"
        for need, task, upon in _edges(graph, ids):
            yield f'    {need} -> {task} [style=dashed, label="{upon}"];' if upon else f"    {need} -> {task};"
        yield "  }"
    yield "}"


def _node_ids(index: int, graph: GraphView) -> dict[str, str]:
    """Made-up ids, so that a name is only ever a label."""
    return {task["name"]: f"w{index}t{number}" for number, task in enumerate(graph["tasks"])}


def _edges(graph: GraphView, ids: dict[str, str]) -> Iterator[tuple[str, str, str]]:
    for task in graph["tasks"]:
        for need in task["needs"]:
            yield ids[need], ids[task["name"]], "" if task["upon"] == "all_success" else task["upon"]


def _mermaid_label(name: str) -> str:
    return '"' + "".join(c if c.isalnum() or c in " _-." else f"#{ord(c)};" for c in one_line(name)) + '"'


def _dot_label(name: str) -> str:
    return '"' + one_line(name).replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;") + '"'
