"""Shuffle a predictor among the rows that a tree's other cuts do not part."""

from __future__ import annotations

import numpy as np

from quantling.classify.trees.nodes import VARIABLE, Tree
from quantling.classify.trees.tables import Predictors, sorted_positions
from quantling.core.numbers import Integers

_GOLDEN = -0x61C8864680B583EB  # Knuth's multiplier, which spreads numbers over 64 bits


def within_nodes(cells: Integers, nodes: Integers) -> Integers:
    """Divide cells further, by the node that each row is in."""
    return cells + nodes * _GOLDEN


def shuffle_within(cells: Integers, generator: np.random.Generator) -> Integers:
    """Permute the positions of each cell at random. The high bits of `cells` tell them apart."""
    keys, order = cells >> len(cells).bit_length(), generator.permutation(len(cells))
    donors = np.empty_like(order)
    donors[sorted_positions(keys)] = order.take(sorted_positions(keys.take(order)))
    return donors


def signatures(tree: Tree, data: Predictors, generator: np.random.Generator) -> Integers:
    """Give the values of a predictor one signature for each tree, if none of its cuts parts them.

    A signature is the wrapping sum of random 64-bit tags, one for each cut that the value passes.
    """
    tags = generator.bit_generator.random_raw(len(tree.nodes)).view(np.int64)
    variables, owners = tree.nodes[:, VARIABLE], (tree.parents() < 0).cumsum() - 1
    found = np.zeros((owners[-1] + 1, len(data.values)), np.int64)
    for j in np.flatnonzero(~data.nominal):
        nodes, span = np.flatnonzero(variables == j), slice(data.starts[j], data.starts[j + 1])
        above = data.values[span].searchsorted(tree.thresholds[nodes], side="right")
        np.add.at(found[:, span], (owners[nodes], above), tags[nodes])
        found[:, span] = found[:, span].cumsum(axis=1)
    nodes, levels = tree.listed()
    np.add.at(found, (owners[nodes], data.starts[variables[nodes]] + levels), tags[nodes])
    return found
