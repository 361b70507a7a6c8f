"""The states of many episodes of one task, and the moves between them."""

from collections import Counter
from collections.abc import Iterable
from itertools import pairwise

from refscene.scene.values import Frozen
from refscene.taskgraph.plugin import State


class Node(Frozen):
    state: State
    visits: int
    episodes: int
    """How many support it. One that comes back adds a visit, and no support."""


class Edge(Frozen):
    source: int
    target: int
    visits: int
    episodes: int


class Graph(Frozen):
    task: str
    plugin: str
    episodes: int
    nodes: list[Node]
    edges: list[Edge]


def build_graph(task: str, plugin: str, paths: Iterable[list[State]]) -> Graph:
    numbers, count = dict[State, int](), 0
    node_visits, node_support = Counter[int](), Counter[int]()
    edge_visits, edge_support = Counter[tuple[int, int]](), Counter[tuple[int, int]]()
    for path in paths:
        nodes, count = [numbers.setdefault(state, len(numbers)) for state in path], count + 1
        node_visits.update(nodes)
        node_support.update(set(nodes))
        edge_visits.update(pairwise(nodes))
        edge_support.update(set(pairwise(nodes)))
    return Graph(
        task=task,
        plugin=plugin,
        episodes=count,
        nodes=[Node(state=state, visits=node_visits[n], episodes=node_support[n]) for state, n in numbers.items()],
        edges=[Edge(source=a, target=b, visits=n, episodes=edge_support[a, b]) for (a, b), n in edge_visits.items()],
    )
