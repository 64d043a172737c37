"""Trees as arrays of nodes, and the way of rows down them."""

from __future__ import annotations

from copy import copy
from typing import NamedTuple

import numpy as np

from quantling.core.numbers import Flags, Floats, Integers

# A node's columns. Its left child is the next node. A row goes there if it is at most the
# threshold, or among levels[FIRST:STOP], unless the node is FLIPPED. A leaf's VARIABLE is -1.
VARIABLE, RIGHT, FLIPPED, FIRST, STOP, SIZE = range(6)
STAYS, GOES_LEFT, GOES_RIGHT = range(3)  # the ways that a row can take from a node
_LAST_BIT = 63  # which stands for all the levels from there on


class Tree(NamedTuple):
    """The nodes of a tree, or of one tree after another, in depth-first order."""

    nodes: Integers
    thresholds: Floats
    levels: Integers

    @classmethod
    def of(cls, nodes: Integers, thresholds: Floats, owners: Integers, levels: Integers) -> Tree:
        """Point the nodes at their levels, which come as pairs of a node and a level."""
        counts = np.bincount(owners, minlength=len(nodes))
        nodes[:, FIRST], nodes[:, STOP] = counts.cumsum() - counts, counts.cumsum()
        return cls(nodes, thresholds, np.sort(owners << 32 | levels).astype(np.int32))

    @property
    def is_leaf(self) -> Flags:
        return self.nodes[:, VARIABLE] < 0

    def parents(self) -> Integers:
        """Return each node's parent, and -1 for a root."""
        parents, inner = np.full(len(self.nodes), -1), np.flatnonzero(~self.is_leaf)
        parents[inner + 1] = parents[self.nodes[inner, RIGHT]] = inner
        return parents

    def roots(self) -> Integers:
        return np.flatnonzero(self.parents() < 0)

    def ends(self) -> Integers:
        """Return the position that follows each node's last descendant."""
        last = np.where(self.is_leaf, np.arange(len(self.nodes)), self.nodes[:, RIGHT])
        while ((further := last[last]) != last).any():
            last = further
        return last + 1

    def places(self) -> Integers:
        """Return the nodes where the training rows stopped, in ascending order.

        That is a leaf, unless the row lacked a predictor and nothing favoured either child.
        """
        sizes, inner = self.nodes[:, SIZE].copy(), np.flatnonzero(~self.is_leaf)
        sizes[inner] -= sizes[inner + 1] + sizes[self.nodes[inner, RIGHT]]
        return np.arange(len(sizes)).repeat(sizes)

    def listed(self) -> tuple[Integers, Integers]:
        """Return each pair of a node and a level that it lists."""
        counts = np.where(self.is_leaf, 0, self.nodes[:, STOP] - self.nodes[:, FIRST])
        owners = np.arange(len(counts)).repeat(counts)
        shifts = self.nodes[:, FIRST] - (counts.cumsum() - counts)
        return owners, self.levels[np.arange(len(owners)) + shifts[owners]]

    def add_upward(self, amounts: Floats) -> None:
        """Add to each node's amounts those of all the nodes beneath it."""
        rights = self.nodes[:, RIGHT]
        for node in np.flatnonzero(~self.is_leaf)[::-1].tolist():
            amounts[node] += amounts[node + 1] + amounts[rights[node]]

    def leaves(self, x: Floats) -> Integers:
        """Return the leaf of the first tree that each row of `x` reaches."""
        return Router(self, Cases.of(x)).leaves(np.zeros(len(x), np.intp), np.arange(len(x)))


def midpoints(below: Floats, above: Floats) -> Floats:
    """Return CART's thresholds between values. The midpoint itself counts as above."""
    with np.errstate(under="ignore"):
        return np.maximum(below, np.nextafter(below / 2 + above / 2, -np.inf))


class Cases(NamedTuple):
    """Rows to be routed: their values in one long vector, and each as a bit, were it a level."""

    values: Floats
    bits: Integers
    width: int
    has_gaps: bool

    @classmethod
    def of(cls, x: Floats) -> Cases:
        values, has_gaps = x.ravel(), bool(np.isnan(x).any())
        levels = np.fmin(np.fmax(values, 0), _LAST_BIT).astype(np.int64)
        bits = (values >= 0).astype(np.int64) << levels
        return cls(values, bits, x.shape[1], has_gaps)


class Router:
    """Sends rows down trees. A missing value goes to the larger child."""

    def __init__(self, tree: Tree, cases: Cases) -> None:
        nodes, own = tree.nodes.astype(np.intp), np.arange(len(tree.nodes))
        self.cases, self.thresholds, self.is_leaf = cases, tree.thresholds, tree.is_leaf
        self.tested = np.maximum(nodes[:, VARIABLE], 0)
        left, right = (np.where(self.is_leaf, own, child) for child in (own + 1, nodes[:, RIGHT]))
        is_flipped = nodes[:, FLIPPED] == 1
        # The next node if the test fails, and if it holds. A leaf leads to itself.
        self.following = np.where(is_flipped, [left, right], [right, left]).T.copy()
        self.gap_holds = (nodes[left, SIZE] > nodes[right, SIZE]) != is_flipped
        owners, levels = tree.listed()
        self.bits = np.zeros(len(nodes), np.int64)
        np.bitwise_or.at(self.bits, owners, np.int64(1) << np.minimum(levels, _LAST_BIT))
        self.has_levels = bool(len(levels))
        self.high_levels = (owners << 32 | levels)[levels >= _LAST_BIT]

    def _holds(self, nodes: Integers, starts: Integers) -> Flags:
        cells = self.tested.take(nodes) + starts
        values = self.cases.values.take(cells)
        holds = values <= self.thresholds.take(nodes)
        if self.has_levels:
            shared = self.bits.take(nodes) & self.cases.bits.take(cells)
            holds |= shared > 0
            if len(self.high_levels):
                high = np.flatnonzero(shared < 0)  # the last bit is the sign
                keys = nodes[high] << 32 | values[high].astype(np.int64)
                nearest = self.high_levels.take(self.high_levels.searchsorted(keys), mode="clip")
                holds[high] = nearest == keys
        if self.cases.has_gaps:
            holds |= np.isnan(values) & self.gap_holds.take(nodes)
        return holds

    def step(self, nodes: Integers, rows: Integers) -> Integers:
        """Return the child that each row goes to from its node."""
        return self.following.take(2 * nodes + self._holds(nodes, rows * self.cases.width))

    def stopping_at(self, variable: int) -> Router:
        """Return a router to which each split on a predictor is a leaf."""
        other, stops = copy(self), np.flatnonzero(self.tested == variable)
        other.is_leaf, other.following = self.is_leaf.copy(), self.following.copy()
        other.is_leaf[stops], other.following[stops] = True, stops[:, None]
        return other

    def leaves(self, nodes: Integers, rows: Integers) -> Integers:
        """Take each row from its node to a leaf."""
        found, moving = nodes.copy(), np.flatnonzero(~self.is_leaf.take(nodes))
        nodes, starts = nodes.take(moving), rows.take(moving) * self.cases.width
        while len(moving):
            for _ in range(2):  # setting aside the rows that have arrived costs as much as a step
                nodes = self.following.take(2 * nodes + self._holds(nodes, starts))
            found[moving] = nodes
            left = np.flatnonzero(~self.is_leaf.take(nodes))
            moving, nodes, starts = moving.take(left), nodes.take(left), starts.take(left)
        return found
