"""Order things by what they need, and find the cycles that prevent it."""

from collections.abc import Mapping, Sequence

from runner.model.text import quote

_MAX_CYCLE_SHOWN = 30


def dependency_order(needs: Mapping[str, Sequence[str]]) -> tuple[list[str], list[list[str]]]:
    """The names with each after its needs, otherwise in the order given; and one cycle from each group that has any.

    Every need must be one of the names. In a cycle each name needs the next, and the last needs the first.
    """
    if _is_ordered(needs):
        return list(needs), []
    import networkx  # takes longer to import than most projects take to load

    names = list(needs)
    rank = {name: index for index, name in enumerate(names)}
    graph = networkx.DiGraph()
    graph.add_nodes_from(range(len(names)))
    graph.add_edges_from((rank[need], index) for index, name in enumerate(names) for need in needs[name])
    try:
        return [names[index] for index in networkx.lexicographical_topological_sort(graph)], []
    except networkx.NetworkXUnfeasible:
        pass
    loops = list(networkx.selfloop_edges(graph))
    graph.remove_edges_from(loops)
    cycles = [[index] for index, _ in loops]
    for group in networkx.strongly_connected_components(graph):
        if len(group) > 1:
            first = min(group)
            need = next(index for index in graph.predecessors(first) if index in group)
            cycles.append([first, *reversed(networkx.shortest_path(graph.subgraph(group), first, need)[1:])])
    return names, [[names[index] for index in cycle] for cycle in sorted(cycles)]


def cycle_in_words(cycle: Sequence[str]) -> str:
    shown = [quote(name)[1:-1] for name in cycle[:_MAX_CYCLE_SHOWN]]
    rest = [f"({len(cycle) - len(shown):,} more)"] if len(cycle) > len(shown) else []
    return " -> ".join([*shown, *rest, shown[0]])


def _is_ordered(needs: Mapping[str, Sequence[str]]) -> bool:
    earlier: set[str] = set()
    for name, its_needs in needs.items():
        if not earlier.issuperset(its_needs):
            return False
        earlier.add(name)
    return True
