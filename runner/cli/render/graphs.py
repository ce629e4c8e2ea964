"""A dependency graph as text, Mermaid or Graphviz."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from runner.cli.ansi import one_line, paint, shorten
from runner.cli.render import stages
from runner.cli.terminal import Terminal
from runner.operations.views import GraphView, NodeView

MAX_RULE_WIDTH = 60


class Edge(NamedTuple):
    source: str
    target: str
    label: str  # empty for a plain need


class Drawing:
    """The nodes and edges of some workflows. Ids are made up, so that a name is only ever a label."""

    def __init__(self, graphs: Sequence[GraphView]) -> None:
        self.ids: dict[str, str] = {}  # by `workflow/task` and `workflow/`
        self.elsewhere: dict[str, str] = {}  # those of them that lie in workflows which are not drawn
        for index, graph in enumerate(graphs):
            home = f"{graph['workflow']}/"
            self.ids[home] = f"w{index}"
            self.ids |= {home + task["name"]: f"w{index}t{number}" for number, task in enumerate(graph["tasks"])}
        self.edges = [edge for graph in graphs for task in graph["tasks"] for edge in self._edges(graph, task)]

    def node(self, graph: GraphView, name: str) -> str:
        key = name if "/" in name else f"{graph['workflow']}/{name}"
        if key not in self.ids:
            self.ids[key] = self.elsewhere[key] = f"x{len(self.elsewhere)}"
        return self.ids[key]

    def _edges(self, graph: GraphView, task: NodeView) -> Iterator[Edge]:
        target, upon = self.node(graph, task["name"]), "" if task["upon"] == "all_success" else task["upon"]
        needs = [self.node(graph, need) for need in task["needs"]]
        yield from (Edge(need, target, upon) for need in needs)
        for source in (self.node(graph, name) for name in task["watches"]):
            if source not in needs and source != self.node(graph, ""):
                yield Edge(source, target, "condition")
        if task["needs_previous"]:
            yield Edge(target, target, "previous slot")


def text_lines(terminal: Terminal, graphs: Sequence[GraphView]) -> Iterator[str]:
    for index, graph in enumerate(graphs):
        if index:
            yield ""
        yield f"{paint(one_line(graph['workflow']), 'bold')}  {paint(stages.shape(graph['tasks']), 'dim')}"
        yield from stages.stage_lines(terminal, graph["tasks"], in_full=True)


def mermaid_lines(graphs: Sequence[GraphView]) -> Iterator[str]:
    drawing = Drawing(graphs)
    yield "flowchart LR"
    for graph in graphs:
        yield f"  subgraph {drawing.node(graph, '')}[{_mermaid_label(graph['workflow'])}]"
        for task in graph["tasks"]:
            yield f"    {drawing.node(graph, task['name'])}[{_mermaid_label(*_label(task))}]"
        yield "  end"
    for name, node in drawing.elsewhere.items():
        yield f"  {node}([{_mermaid_label(name)}])"
    for source, target, label in drawing.edges:
        yield f"  {source} -.->|{label}| {target}" if label else f"  {source} --> {target}"


def dot_lines(graphs: Sequence[GraphView]) -> Iterator[str]:
    drawing = Drawing(graphs)
    sources = {edge.source for edge in drawing.edges}
    yield "digraph flowrun {"
    yield "  rankdir=LR;"
    yield "  compound=true;"
    yield "  node [shape=box, style=rounded];"
    for graph in graphs:
        whole = drawing.node(graph, "")
        yield f"  subgraph cluster_{whole} {{"
        yield f"    label={_dot_label(graph['workflow'])};"
        for task in graph["tasks"]:
            yield f"    {drawing.node(graph, task['name'])} [label={_dot_label(*_label(task))}];"
        if whole in sources:  # An edge needs a node to leave from, even if it is drawn from the cluster's border.
            yield f"    {whole} [shape=point, style=invis];"
        yield "  }"
    for name, node in drawing.elsewhere.items():
        yield f'  {node} [label={_dot_label(name)}, style="rounded,dashed"];'
    wholes = {drawing.node(graph, "") for graph in graphs}
    for source, target, label in drawing.edges:
        looks = [f'style=dashed, label="{label}"'] if label else []
        looks += [f"ltail=cluster_{source}"] if source in wholes else []
        yield f"  {source} -> {target} [{', '.join(looks)}];" if looks else f"  {source} -> {target};"
    yield "}"


def _label(task: NodeView) -> list[str]:
    return [task["name"], shorten(task["rule"], MAX_RULE_WIDTH)] if task["rule"] else [task["name"]]


def _mermaid_label(*lines: str) -> str:
    plain = ("".join(c if c.isalnum() or c in " _-." else f"#{ord(c)};" for c in one_line(line)) for line in lines)
    return '"' + "<br>".join(plain) + '"'


def _dot_label(*lines: str) -> str:
    plain = (one_line(line).replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;") for line in lines)
    return '"' + "\\n".join(plain) + '"'
