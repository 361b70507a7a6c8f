"""A task's graph: the states that its episodes passed through, and the transitions between them."""

from collections import Counter
from collections.abc import Iterable
from itertools import pairwise

from refscene.scene.values import Frozen
from refscene.taskgraph.plugin import State


class Node(Frozen):
    """A state, and how often it was reached."""

    state: State
    visits: int
    episodes: int
    """How many episodes reached the state. An episode that comes back adds to `visits`, and not to this count."""


class Edge(Frozen):
    """A transition between two nodes, which are given by their indices, and how often it was taken."""

    source: int
    target: int
    visits: int
    episodes: int


class Graph(Frozen):
    """The states and transitions of all the episodes of one task that one plugin read."""

    task: str
    plugin: str
    episodes: int
    nodes: list[Node]
    edges: list[Edge]


def build_graph(task: str, plugin: str, paths: Iterable[list[State]]) -> Graph:
    """Build a task's graph from each episode's sequence of states."""
    node_numbers, count = dict[State, int](), 0
    node_visits, node_support = Counter[int](), Counter[int]()
    edge_visits, edge_support = Counter[tuple[int, int]](), Counter[tuple[int, int]]()
    for path in paths:
        nodes, count = [node_numbers.setdefault(state, len(node_numbers)) for state in path], count + 1
        node_visits.update(nodes)
        node_support.update(set(nodes))
        edge_visits.update(pairwise(nodes))
        edge_support.update(set(pairwise(nodes)))
    return Graph(
        task=task,
        plugin=plugin,
        episodes=count,
        nodes=[Node(state=state, visits=node_visits[n], episodes=node_support[n]) for state, n in node_numbers.items()],
        edges=[Edge(source=a, target=b, visits=n, episodes=edge_support[a, b]) for (a, b), n in edge_visits.items()],
    )
