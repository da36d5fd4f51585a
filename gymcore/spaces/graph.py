"""Graphs with features on their nodes and edges."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from gymcore import logger
from gymcore._internal.checks import require_integer
from gymcore._internal.typing import Array
from gymcore.spaces._masks import check_parts, chosen, sample_part
from gymcore.spaces._nesting import read_subspaces, seed_nested
from gymcore.spaces.batched_spaces import batch_space
from gymcore.spaces.batched_values import (
    create_empty_array,
    members_of,
    stacks_from_jsonable,
    stacks_to_jsonable,
)
from gymcore.spaces.space import Seed, Space


class GraphInstance(NamedTuple):
    """A member of a `Graph` space.

    Attributes:
        nodes: The features of the nodes, stacked.
        edges: The features of the edges, stacked, or None.
        edge_links: The indices of each edge's two nodes, or None.
    """

    nodes: Any
    edges: Any
    edge_links: Array | None


class Graph(Space[GraphInstance]):
    """Graphs of any size.

    Args:
        node_space: The features of a node.
        edge_space: The features of an edge, or None for graphs without edges.
        seed: A seed or a generator for `sample`.
    """

    def __init__(self, node_space: Space, edge_space: Space | None, seed: Seed = None) -> None:
        [self.node_space] = read_subspaces(self, [("node_space", node_space)])
        self.edge_space = None
        if edge_space is not None:
            [self.edge_space] = read_subspaces(self, [("edge_space", edge_space)])
        self._batch_subspaces()
        super().__init__(seed=seed)

    def _batch_subspaces(self) -> None:
        self.batch_node_space = batch_space(self.node_space)
        self.batch_edge_space = None if self.edge_space is None else batch_space(self.edge_space)

    def __setstate__(self, state: Any) -> None:
        super().__setstate__(state)
        if "batch_node_space" not in vars(self):
            self._batch_subspaces()

    def _subspaces(self) -> list[Space]:
        return [self.node_space] + ([] if self.edge_space is None else [self.edge_space])

    @property
    def is_np_flattenable(self) -> bool:
        """Never, because the size varies."""
        return False

    def seed(self, seed: Any = None) -> tuple[Any, ...]:
        """Seed from one integer, or from a seed each for the links, the nodes and the edges."""
        return seed_nested(self, self._subspaces(), seed, draws_itself=True)

    def sample(
        self,
        mask: tuple[Any, Any] | None = None,
        probability: tuple[Any, Any] | None = None,
        num_nodes: int = 10,
        num_edges: int | None = None,
    ) -> GraphInstance:
        """Return a random graph.

        Args:
            mask: A pair of masks, for the batch of nodes and the batch of edges. If the number of
                edges is random, the second is for one edge and serves them all.
            probability: A pair of probabilities, likewise. Give at most one of the two.
            num_nodes: The number of nodes.
            num_edges: The number of edges, which by default is random.
        """
        name, given = chosen(mask, probability)
        node_part, edge_part = check_parts(name, given, 2)
        num_nodes = require_integer("num_nodes", num_nodes, 1)
        if num_edges is not None:
            num_edges = require_integer("num_edges", num_edges, 0)
            if num_edges and self.edge_space is None:
                logger.warn(f"num_edges={num_edges} has no effect on a Graph with no edge_space")
        else:
            pairs = num_nodes * (num_nodes - 1)
            num_edges = int(self.np_random.integers(pairs)) if pairs else 0
            edge_part = None if edge_part is None else (edge_part,) * num_edges
        nodes = _draw_many(self.node_space, num_nodes, name, node_part, 0)
        if self.edge_space is None or not num_edges:
            return GraphInstance(nodes, None, None)
        edges = _draw_many(self.edge_space, num_edges, name, edge_part, 1)
        links = self.np_random.integers(num_nodes, size=(num_edges, 2), dtype=np.int32)
        return GraphInstance(nodes, edges, links)

    def contains(self, x: Any) -> bool:
        """Tell whether `x` is a `GraphInstance` with valid features and links between its nodes."""
        nodes = members_of(self.node_space, x.nodes) if isinstance(x, GraphInstance) else None
        if nodes is None:
            return False
        links = x.edge_links
        if x.edges is None:
            return links is None
        edges = None if self.edge_space is None else members_of(self.edge_space, x.edges)
        if edges is None or not isinstance(links, np.ndarray) or links.dtype.kind not in "iu":
            return False
        return links.shape == (len(edges), 2) and bool(((links >= 0) & (links < len(nodes))).all())

    def to_jsonable(self, sample_n: Sequence[Any]) -> list[dict[str, Any]]:
        """Turn a list of graphs into dicts with `nodes` and, if any, `edges` and `edge_links`."""
        records = []
        for nodes, edges, links in sample_n:
            record = {"nodes": stacks_to_jsonable(self.node_space, [nodes])}
            if edges is not None and self.edge_space is not None:
                record["edges"] = stacks_to_jsonable(self.edge_space, [edges])
                record["edge_links"] = links.tolist()
            records.append(record)
        return records

    def from_jsonable(self, sample_n: Any) -> list[GraphInstance]:
        """Turn the result of `to_jsonable` back into graphs."""
        graphs = []
        for record in sample_n:
            edges = links = None
            if "edges" in record and self.edge_space is not None:
                [edges] = stacks_from_jsonable(self.edge_space, record["edges"])
                links = np.array(record["edge_links"], np.int32).reshape(-1, 2)
            [nodes] = stacks_from_jsonable(self.node_space, record["nodes"])
            graphs.append(GraphInstance(nodes, edges, links))
        return graphs

    def __repr__(self) -> str:
        return f"Graph({self.node_space}, {self.edge_space})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Graph) and self._subspaces() == other._subspaces()


def _draw_many(space: Space, count: int, name: str, part: Any, key: int) -> Any:
    batch = sample_part(batch_space(space, count), name, part, key)
    space.np_random.random()  # the batch drew from a copy, so the next would repeat it
    return batch


@create_empty_array.register
def _(space: Graph, n: int = 1, fn: Any = np.zeros) -> tuple[GraphInstance, ...]:
    def smallest() -> GraphInstance:
        nodes = create_empty_array(space.node_space, 1, fn)
        if space.edge_space is None:
            return GraphInstance(nodes, None, None)
        edges = create_empty_array(space.edge_space, 1, fn)
        return GraphInstance(nodes, edges, fn((1, 2), dtype=np.int64))

    return tuple(smallest() for _ in range(n))
