"""Grow the unpruned trees of a random forest, a node at a time.

No library splits a factor by sets of levels. Such trees are mostly tiny nodes, many layers deep,
where the tables of `growing` cost a call of `boruta` an extra minute. They need none of its tests,
costs, surrogates or least sizes, which keeps this loop short enough to compile in a second.
"""

from __future__ import annotations

import numpy as np

from quantling.classify.trees.nodes import FIRST, RIGHT, SIZE, STOP, VARIABLE, Tree, midpoints
from quantling.classify.trees.tables import (
    MARGIN,
    NO_GAIN,
    Predictors,
    Sample,
    check_cells,
    sorted_positions,
)
from quantling.core.numbers import Floats, Integers
from quantling.core.runtime.kernels import kernel

# More columns of a node: its run of members, and the codes on each side of a numeric cut.
_START, _END, _BELOW, _ABOVE = range(6, 10)


def grow_unpruned(
    data: Predictors, sample: Sample, mtry: int, minsplit: int, generator: np.random.Generator
) -> tuple[Tree, Integers]:
    """Return a tree for each node of `sample`, and the leaf of each of its rows."""
    count, spans = len(sample.rows), np.diff(data.starts)
    # Each row adds an amount to one column: its number, or a 1 for its class.
    width, columns, amounts = sample.width, sample.y, np.ones(count)
    if width <= 2:
        width, columns, amounts = 1, np.zeros(count), sample.y / (np.abs(sample.y).max() or 1.0)
    check_cells(most := int(spans.max()), width)
    nodes: np.ndarray = np.zeros((2 * count, 10), np.int32)
    edges = sample.nodes.searchsorted(np.arange(sample.n_nodes + 1))
    nodes[: sample.n_nodes, _START], nodes[: sample.n_nodes, _END] = edges[:-1], edges[1:]
    # A row is in the smaller child, whose levels are listed, at most log₂ n times.
    listed: np.ndarray = np.empty(count * int(sample.sums().max()).bit_length() + 1, np.int32)
    members, gaps = np.arange(count, dtype=np.uint32), np.where(data.has_gaps, spans - 1, most)
    used = _grow(
        data.codes.view(np.uint32),
        np.column_stack([np.arange(len(spans)), data.nominal, spans, gaps]),
        np.column_stack([sample.rows, columns]).astype(np.uint32),
        np.column_stack([sample.copies, amounts]),
        members,
        np.zeros((most + 3, width + 3)),
        np.zeros(most + 1, np.uint32),
        nodes,
        listed,
        sample.n_nodes,
        mtry,
        minsplit,
        int(generator.integers(1, 2**31 - 1)),
    )
    # A node starts where its left child does, and was made before it: so this is depth first.
    order = sorted_positions(nodes[:used, _START].astype(np.intp))
    nodes, numbers, places = nodes.take(order, axis=0), np.empty_like(order), np.empty(count, int)
    numbers[order], is_leaf = np.arange(used), nodes[:, VARIABLE] < 0
    nodes[:, RIGHT] = np.where(is_leaf, -1, numbers.take(nodes[:, RIGHT]))
    places[members] = np.arange(used).repeat((nodes[:, _END] - nodes[:, _START]) * is_leaf)
    at = np.flatnonzero(~is_leaf & ~data.nominal[nodes[:, VARIABLE]])
    thresholds, starts = np.full(used, np.nan), data.starts[nodes[at, VARIABLE]]
    thresholds[at] = midpoints(*(data.values[starts + nodes[at, k]] for k in (_BELOW, _ABOVE)))
    owners, levels = Tree(nodes, thresholds, listed).listed()
    return Tree.of(nodes[:, :_START].copy(), thresholds, owners, levels), places


@kernel(lambda *given: 60 * len(given[4]) * given[-3], allocates=False)
def _grow(
    codes: np.ndarray,
    facts: Integers,
    cells: np.ndarray,
    amounts: Floats,
    members: np.ndarray,
    table: Floats,
    seen: np.ndarray,
    nodes: np.ndarray,
    listed: np.ndarray,
    used: int,
    mtry: int,
    minsplit: int,
    state: int,
) -> int:
    """Split each of the first `used` nodes, and append its children. Return the number of nodes.

    `table` has a row for each code, with the response's sums, the number of rows, a key to sort by
    and whether it goes left. Its last two rows hold the sums in all, and those left of a cut.
    """
    width, whole, left = table.shape[1] - 3, len(table) - 2, len(table) - 1
    key, side, node, levels = width + 1, width + 2, 0, 0
    while node < used:
        start, end = nodes[node, _START], nodes[node, _END]
        first, n, spread = members[start], 0.0, 0.0
        for at in range(start, end):
            own = members[at]
            away = amounts[own, 1] - amounts[first, 1] + (cells[own, 1] != cells[first, 1])
            n, spread = n + amounts[own, 0], spread + amounts[own, 0] * away * away
        origin = amounts[first, 1] * (width == 1)
        best, chosen, kept = NO_GAIN * spread, -1, levels
        for turn in range(mtry * (n >= minsplit) * (spread > 0)):
            state = state * 48271 % 2147483647  # Park and Miller's generator
            other = turn + state % (len(facts) - turn)
            j, facts[other, 0] = facts[other, 0], facts[turn, 0]
            facts[turn, 0], count, total = j, 0, 0.0
            is_factor, span, gap = facts[j, 1], facts[j, 2], facts[j, 3]
            for own in members[start:end]:
                code, column, copies = codes[j, cells[own, 0]], cells[own, 1], amounts[own, 0]
                if code != gap:
                    seen[count], amount = code, copies * (amounts[own, 1] - origin)
                    count, total = count + (table[code, width] == 0), total + copies
                    table[code, width] += copies
                    table[code, column] += amount
                    table[whole, column] += amount
            # A number's values are in order once they are read off the table, if it is well filled.
            stride = count
            if span < 100 * count * (1 - is_factor):
                count = stride = 0
                for value in range(span):
                    seen[count] = value
                    count += table[value, width] > 0
            # The best set of levels is a cut of their order by mean (Breiman et al. 1984). With
            # more than two classes, the order by each one's share is tried.
            for column in range(width if is_factor else 1):
                for entry in range(stride):
                    code = seen[entry]
                    mean = table[code, column] / table[code, width]
                    mean += 1e-15 * code * (width > 1)  # so that equal shares keep one order
                    table[code, key] = mean if is_factor else code
                step = stride
                while step > 1:  # Shell's sort, which compiles far sooner than NumPy's
                    step = 1 if step < 12 else step // 3 | 1
                    for entry in range(step, count):
                        code, place = seen[entry], entry
                        while place >= step and table[seen[place - step], key] > table[code, key]:
                            seen[place] = seen[place - step]
                            place -= step
                        seen[place] = code
                size, last, is_larger = 0.0, -1, False
                for entry in range(count - 1):
                    code, squares = seen[entry], 0.0
                    size += table[code, width]
                    for k in range(width):
                        table[left, k] = table[left, k] * (entry > 0) + table[code, k]
                        excess = table[left, k] * total - size * table[whole, k]
                        squares += excess * excess
                    product = size * (total - size) * total
                    if squares > best * MARGIN * product:
                        best, last, is_larger = squares / product, entry, 2 * size > total
                if last >= 0:
                    # Gaps, and levels that the node has not seen, go to the larger child.
                    chosen, kept, is_turned = j, levels, is_larger * is_factor
                    table[gap, side] = is_larger - is_turned
                    nodes[node, _BELOW], nodes[node, _ABOVE] = seen[last], seen[last + 1]
                    for entry in range(count):
                        listed[kept], goes_left = seen[entry], (entry <= last) != is_turned
                        table[seen[entry], side], kept = goes_left, kept + goes_left * is_factor
            for k in range(width + 1):
                table[whole, k] = 0
                for entry in range(count):
                    table[seen[entry], k] = 0
        nodes[node, VARIABLE], nodes[node, SIZE] = chosen, n
        nodes[node, FIRST], nodes[node, STOP], levels = levels, kept, kept
        if chosen >= 0:
            middle = start
            for at in range(start, end):
                own = members[at]
                members[at], members[middle] = members[middle], own
                middle += table[codes[chosen, cells[own, 0]], side] > 0
            nodes[used, _START], nodes[used, _END], nodes[node, RIGHT] = start, middle, used + 1
            nodes[used + 1, _START], nodes[used + 1, _END], used = middle, end, used + 2
        node += 1
    return used
