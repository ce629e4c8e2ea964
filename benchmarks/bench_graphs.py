from benchmarks.measuring import benchmark, compare
from benchmarks.runners import chain_graph, contenders, dagu, doit, fan_graph, flowrun, luigi, make


@benchmark
def fan() -> None:
    """5,000 independent shell tasks, 8 at a time"""
    compare(contenders(fan_graph(5000), 8, make, flowrun, doit))


@benchmark
def chain() -> None:
    """a chain of 2,000 shell tasks"""
    compare(contenders(chain_graph(2000), 1, make, flowrun, doit))


@benchmark
def small_fan() -> None:
    """1,000 independent shell tasks, 8 at a time"""
    compare(contenders(fan_graph(1000), 8, flowrun, make, doit, luigi, dagu), rounds=3)


@benchmark
def small_chain() -> None:
    """a chain of 200 shell tasks"""
    compare(contenders(chain_graph(200), 1, flowrun, make, doit, luigi, dagu), rounds=3)
