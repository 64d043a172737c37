"""Breiman's importance: each tree's rise in loss once a predictor is shuffled out of bag.

In deep trees this loop takes half the time of a `Router`, as it follows a shuffled row only from
where that leaves its own path. That saves a call of `boruta` a quarter of a minute.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from quantling.classify.trees.nodes import FIRST, FLIPPED, RIGHT, SIZE, STOP, VARIABLE, Tree
from quantling.core.numbers import Floats, Integers
from quantling.core.runtime.kernels import kernel, subroutine

_AT_ONCE = 64  # predictors


def shuffled_losses(
    tree: Tree,
    values: Floats,
    most: float,
    x: Floats,
    y: Floats,
    trees: Integers,
    rows: Integers,
    shuffle: Callable[[int], Integers],
) -> Floats:
    """Return the summed rise in squared error for each predictor and tree.

    Each of `trees` is tested on one of `rows`, and `shuffle` gives the rows whose values of a
    predictor they get. No row's error counts for more than `most`, which is 1 for classes.
    """
    variables, roots, width = tree.nodes[:, VARIABLE], tree.roots(), x.shape[1]
    used, rises = np.flatnonzero(np.bincount(variables + 1)[1:]), np.zeros((width, len(roots)))
    for start in range(0, len(used), _AT_ONCE):
        some, marks = used[start : start + _AT_ONCE], np.full((width + 1, 4), -1)
        marks[some, 0] = 2 + np.arange(len(some))
        cases = np.column_stack([trees, rows, *map(shuffle, some.tolist())])
        _add_rises(*tree, values, most, x, y, roots, cases, marks, rises)
    return rises


@subroutine
def _child(nodes: np.ndarray, thresholds: Floats, levels: np.ndarray, node: int, x: float) -> int:
    low, high, right = nodes[node, FIRST], nodes[node, STOP], nodes[node, RIGHT]
    holds = x <= thresholds[node]
    while low < high:
        middle = low + high >> 1
        holds |= levels[middle] == x
        low, high = (middle + 1, high) if levels[middle] < x else (low, middle)
    if x != x:
        return node + 1 if nodes[node + 1, SIZE] > nodes[right, SIZE] else right
    return node + 1 if holds != nodes[node, FLIPPED] else right


@kernel(lambda *given: 15 * given[-3].size, allocates=False)
def _add_rises(
    nodes: np.ndarray,
    thresholds: Floats,
    levels: np.ndarray,
    values: Floats,
    most: float,
    x: Floats,
    y: Floats,
    roots: Integers,
    cases: Integers,
    marks: Integers,
    rises: Floats,
) -> None:
    """`marks` has each predictor's column in `cases`, and the last case that it turned aside. Its
    other two columns list the nodes to go on from, and the predictors that led there."""
    for case in range(len(cases)):
        tree, row, before = cases[case, 0], cases[case, 1], 0.0
        marks[0, 2], turn, count = roots[tree], 0, 1
        while turn < count:  # the row's own path comes first
            node, shuffled = marks[turn, 2], marks[turn, 3]
            while nodes[node, VARIABLE] >= 0:
                j = nodes[node, VARIABLE]
                donor = cases[case, marks[j, 0]]
                child = _child(
                    nodes, thresholds, levels, node, x[donor if j == shuffled else row, j]
                )
                if turn == 0 and marks[j, 0] >= 0 and marks[j, 1] != case:
                    other = _child(nodes, thresholds, levels, node, x[donor, j])
                    if other != child:
                        marks[j, 1], marks[count, 2], marks[count, 3] = case, other, j
                        count += 1
                node = child
            loss = (values[node] - y[row]) * (values[node] - y[row])
            loss = most if loss > most else loss
            if turn:
                rises[shuffled, tree] += loss - before
            before, turn = before if turn else loss, turn + 1
