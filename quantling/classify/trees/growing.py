"""Grow trees, a depth at a time: choose each node's split, and divide its rows.

A predictor is judged on the rows where it is known. The others follow its surrogates, if the rules
allow any, or else the majority.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from quantling.classify.trees.costs import Costs
from quantling.classify.trees.cuts import best_cuts
from quantling.classify.trees.nodes import (
    FLIPPED,
    GOES_LEFT,
    GOES_RIGHT,
    RIGHT,
    SIZE,
    STAYS,
    VARIABLE,
    Tree,
    midpoints,
)
from quantling.classify.trees.surrogates import surrogate_ways
from quantling.classify.trees.tables import (
    MARGIN,
    NO_GAIN,
    CentredTable,
    Predictors,
    Sample,
    tables,
)
from quantling.core.numbers import Flags, Floats, Integers

MOST_LEVELS = 22  # which have two million subsets
NO_LIMIT = 2**31 - 1


class Rules(NamedTuple):
    """How a tree grows."""

    conditional: bool  # by permutation tests, or else as in CART
    mtry: int
    minsplit: int
    minbucket: int
    maxdepth: int = NO_LIMIT
    most_levels: int = 10  # of a factor whose every subset may be tried
    minprob: float = 0.0
    alpha: float = 2.0
    least_error: float = 0.0  # a node with no more error than this stays whole
    surrogates: bool = False
    costs: Costs | None = None


class Grown(NamedTuple):
    tree: Tree
    places: Integers  # the node where each row of the sample stopped
    tests: Floats  # each node's statistic and p-value


class _Layer(NamedTuple):
    """The nodes at one depth. The k-th that is split has the children 2k and 2k + 1 in the next."""

    nodes: np.ndarray
    thresholds: Floats
    tests: Floats
    listed: list[tuple[Integers, Integers]]  # nodes, and the levels that they list

    @classmethod
    def of_leaves(cls, sizes: Floats) -> _Layer:
        nodes = np.zeros((len(sizes), 6), np.int32)
        nodes[:, [VARIABLE, RIGHT]], nodes[:, SIZE] = -1, sizes
        return cls(nodes, np.full(len(sizes), np.nan), np.full((len(sizes), 2), np.nan), [])

    @property
    def is_split(self) -> Flags:
        return self.nodes[:, VARIABLE] >= 0


def grow(
    data: Predictors, sample: Sample, rules: Rules, generator: np.random.Generator | None = None
) -> Grown:
    """Grow a tree from each node of `sample`. The generator draws the predictors to try."""
    layers: list[_Layer] = []
    places, moving, above = np.empty_like(sample.rows), np.arange(len(sample.rows)), 0
    while sample.n_nodes:
        layers.append(layer := _Layer.of_leaves(sample.sums()))
        places[moving], above = sample.nodes + above, above + sample.n_nodes
        if len(layers) > rules.maxdepth:
            break
        ways = _split(data, sample, rules, generator, layer)
        at, splits = np.flatnonzero(ways), layer.is_split.cumsum()
        nodes = (2 * (splits - 1) - GOES_LEFT).take(sample.nodes.take(at)) + ways.take(at)
        rows, copies, y = sample.rows.take(at), sample.copies.take(at), sample.y.take(at)
        sample = Sample(rows, nodes, copies, y, sample.width, 2 * int(splits[-1]))
        moving = moving.take(at)
    return _depth_first(layers, places)


def _split(
    data: Predictors,
    sample: Sample,
    rules: Rules,
    generator: np.random.Generator | None,
    layer: _Layer,
) -> np.ndarray:
    """Record the splits of a layer, and return the way of each row of its sample."""
    n, ways = layer.nodes[:, SIZE], np.full(len(sample.rows), STAYS, np.int8)
    if sample.width == 1:
        sample, errors = sample.standardised()
    else:
        cells, count = sample.y * sample.n_nodes + sample.nodes, sample.width * sample.n_nodes
        counts = np.bincount(cells, sample.copies, count).reshape(sample.width, -1)
        errors = rules.costs.risk(counts.T) if rules.costs else n - counts.max(axis=0)
    least = np.maximum(np.ceil(rules.minprob * n), rules.minbucket)
    is_open = (n >= np.maximum(rules.minsplit, 2 * least)) & (errors > rules.least_error)
    if not is_open.any():
        return ways
    (sample, at), nodes, least = sample.within(is_open), np.flatnonzero(is_open), least[is_open]
    in_rows = not rules.conditional and sample.width > 1  # other gains are shares of the error
    nothing = NO_GAIN * (errors[is_open] if in_rows else np.ones(len(nodes)))
    most_levels = rules.most_levels if rules.conditional or sample.width > 2 else 0

    tried = np.tile(np.arange(len(data.nominal)), (len(nodes), 1))
    if generator is not None and rules.mtry < tried.shape[1]:
        tried = generator.permuted(tried, axis=1)[:, : rules.mtry]
    parts = tables(data, sample, tried, rules.conditional, rules.costs)
    if rules.conditional:
        merits, tests = _test(parts, len(nodes))
    else:
        gains = [best_cuts(t, np.resize(least, len(t.count)), most_levels)[0] for t in parts]
        merits = np.concatenate(gains).reshape(-1, len(nodes))
        merits[merits <= nothing] = 0

    # The best predictor is cut or, if it has no cut that is allowed, the runner-up.
    each, is_waiting = np.arange(len(nodes)), np.ones(len(nodes), bool)
    for attempt in range(2):
        picks = (merits * MARGIN >= merits.max(axis=0)).argmax(axis=0)
        is_waiting &= merits[picks, each] > 0
        merits[picks, each] = 0
        if rules.conditional:
            statistic, p_value = tests[:, picks, each]
            layer.tests[nodes[is_waiting], 0] = statistic[is_waiting]
            if attempt == 0:  # the smallest p-value tests the node as a whole
                layer.tests[nodes, 1] = p_value
            is_waiting &= p_value < rules.alpha
        if not is_waiting.any():
            break
        some, among = (sample, slice(None)) if is_waiting.all() else sample.within(is_waiting)
        picked = tried[each, picks][is_waiting, None]
        table = CentredTable(data, some, picked, rules.conditional, rules.costs)
        found, side = best_cuts(table, least[is_waiting], most_levels)
        is_cut = found > nothing[is_waiting]
        ways[at[among]] = _record(data, table, side, is_cut, rules, layer, nodes[is_waiting])
        is_waiting[is_waiting] = ~is_cut
    return ways


def _test(parts: Iterable[CentredTable], nodes: int) -> tuple[Floats, Floats]:
    """Return each predictor's merit in each node, and its statistic and corrected p-value."""
    found = np.concatenate([(*table.independence(), table.varies) for table in parts], axis=1)
    statistics, p_values, varies = found.reshape(3, -1, nodes)
    with np.errstate(all="ignore"):
        # As in partykit, p-values below 1.5e-154 tie, and the statistic decides.
        logs = -np.log(p_values)
        merits = np.where(logs < 354.2, logs, 355 + statistics)
        corrected = -np.expm1(varies.sum(axis=0) * np.log1p(-p_values))  # by Šidák's rule
    return merits, np.array([statistics, corrected])


def _record(
    data: Predictors,
    table: CentredTable,
    side: Flags,
    is_cut: Flags,
    rules: Rules,
    layer: _Layer,
    nodes: Integers,
) -> Integers:
    """Record the cuts of a table with a pair for each of `nodes`. Return its rows' ways."""
    sample, pair = table.sample, table.pair
    marked = table.by_pair(table.size * side)
    # The first value goes left in a conditional tree, and the lower mean in CART.
    if rules.conditional:
        is_left = side.take(table.first, mode="clip")
    elif sample.width == 1:
        is_left = table.by_pair(table.sums[0] * side) < 0
    else:
        excess = table.by_pair(table.totals * side) - table.by_pair(table.mass * side) * table.means
        is_left = np.einsum("k,kp->p", np.arange(sample.width), excess) < -1e-9
    is_tied = 2 * marked == table.n
    is_smaller = (2 * marked < table.n) | (is_tied & is_left)  # so that a tie goes right

    # A factor's node lists the levels of the smaller child, so that all others go to the larger.
    is_flipped = np.where(table.nominal, is_smaller != is_left, ~is_left)
    layer.nodes[nodes[is_cut], VARIABLE] = table.variable[is_cut]
    layer.nodes[nodes[is_cut], FLIPPED] = is_flipped[is_cut]
    is_listed = (is_cut & table.nominal).take(pair) & (side == is_smaller.take(pair))
    layer.listed.append((nodes[pair[is_listed]], table.code[is_listed]))
    numeric = np.flatnonzero(is_cut & ~table.nominal)
    last = (table.first + np.bincount(pair[side], minlength=len(nodes)) - 1)[numeric]
    thresholds = table.value[last]
    if not rules.conditional:
        thresholds = midpoints(thresholds, table.value[last + 1])
    layer.thresholds[nodes[numeric]] = thresholds

    by_entry = np.where(side == is_left.take(pair), GOES_LEFT, GOES_RIGHT) * is_cut.take(pair)
    ways = np.append(by_entry, STAYS).take(table.entries[0])
    if data.has_gaps[table.variable].any():
        strays = np.flatnonzero((ways == STAYS) & is_cut.take(sample.nodes))
        own, larger = sample.nodes[strays], np.where(is_smaller == is_left, GOES_RIGHT, GOES_LEFT)
        if rules.surrogates:
            members, x = sample._replace(y=ways, width=3), data.x[sample.rows[strays]]
            ways[strays] = surrogate_ways(data, members, table.variable, x, own)
            larger[is_tied] = STAYS
        ways[strays] = np.where(ways[strays] == STAYS, larger[own], ways[strays])
    return ways


def _depth_first(layers: list[_Layer], places: Integers) -> Grown:
    """Put the nodes of all layers in depth-first order."""
    spans = [np.ones(len(layer.nodes), np.intp) for layer in layers]  # the sizes of subtrees
    for depth in range(len(layers) - 2, -1, -1):
        spans[depth][layers[depth].is_split] += spans[depth + 1].reshape(-1, 2).sum(axis=1)
    numbers = [spans[0].cumsum() - spans[0]]
    for layer, below in zip(layers, spans[1:], strict=False):
        lefts = numbers[-1][layer.is_split] + 1
        layer.nodes[layer.is_split, RIGHT] = rights = lefts + below[::2]
        numbers.append(np.column_stack([lefts, rights]).ravel())
    listed = [np.empty((2, 0), np.int64)]
    for layer, own in zip(layers, numbers, strict=True):
        listed += [np.array([own[nodes], levels]) for nodes, levels in layer.listed]
    number = np.concatenate(numbers)
    order = np.empty_like(number)
    order[number] = np.arange(len(number))
    nodes, thresholds, tests = (np.concatenate([x[k] for x in layers])[order] for k in range(3))
    tests[nodes[:, VARIABLE] < 0] = np.nan
    return Grown(Tree.of(nodes, thresholds, *np.hstack(listed)), number[places], tests)
