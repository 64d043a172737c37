"""`cforest`: a forest of conditional inference trees."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from quantling.classify.trees.base import conditional_rules
from quantling.classify.trees.forests import Forest, Grove
from quantling.classify.trees.growing import Rules, grow
from quantling.classify.trees.nodes import VARIABLE, Cases, Router, Tree
from quantling.classify.trees.shuffling import within_nodes
from quantling.classify.trees.tables import Predictors, Sample
from quantling.core.numbers import EPSILON, Floats, Integers


class ConditionalForest(Forest):
    """The result of `cforest`."""

    _title = "Conditional inference forest"

    def _default_mtry(self) -> int:
        return math.ceil(math.sqrt(len(self._names)))

    def _read_rules(self, mtry: int) -> Rules:
        return conditional_rules(self._options, mtry)

    def _trees(
        self, data: Predictors, sample: Sample, generator: np.random.Generator
    ) -> tuple[Tree, Integers]:
        return grow(data, sample, self._rules, generator)[:2]

    @cached_property
    def _cases(self) -> Cases:
        return Cases.of(self._x)

    def _shuffled_losses(
        self,
        grove: Grove,
        trees: Integers,
        rows: Integers,
        strata: Callable[[int], Integers],
        shuffle: Callable[[Integers], Integers],
    ) -> Floats:
        """A predictor is shuffled anew among the rows that reach each split on it."""
        tree, y, router = grove.tree, self._y.take(rows), Router(grove.tree, self._cases)
        logs = -np.log(np.maximum(grove.values, math.sqrt(EPSILON)))

        def losses(leaves: Integers, y: np.ndarray) -> Floats:
            if self.classes:
                return logs.take(leaves * self._width + y)
            return (grove.values.take(leaves) - y) ** 2

        leaves = router.leaves(tree.roots().take(trees), rows)
        variables, ends, own = tree.nodes[:, VARIABLE], tree.ends(), np.arange(len(tree.nodes))
        before, rises = losses(leaves, y), np.zeros((len(self._names), len(grove.bags)))
        for j in np.unique(variables[variables >= 0]).tolist():
            # Nothing changes above the first split on the predictor, so each row starts from there.
            reach = np.maximum.accumulate(np.where(variables == j, ends, 0))
            firsts = np.maximum.accumulate(own * (np.diff(reach, prepend=0) > 0))
            tops, cells = np.where(own < reach, firsts, own).take(leaves), strata(j)
            moving = at = np.flatnonzero(tops != leaves)
            nodes, to_next = tops.take(moving), router.stopping_at(j)
            while len(moving):
                here = rows.take(moving)
                others = here.take(shuffle(within_nodes(cells.take(moving), nodes)))
                tops[moving] = nodes = to_next.leaves(router.step(nodes, others), here)
                goes_on = ~router.is_leaf.take(nodes)
                moving, nodes = moving.compress(goes_on), nodes.compress(goes_on)
            change = losses(tops.take(at), y.take(at)) - before.take(at)
            rises[j] = np.bincount(trees.take(at), change, len(grove.bags))
        return rises


def cforest(
    formula: str,
    data: Any,
    *,
    subset: Any = None,
    weights: Any = None,
    na_action: str = "pass",
    ntree: int = 500,
    mtry: int | None = None,
    replace: bool = False,
    fraction: float = 0.632,
    minsplit: int = 20,
    minbucket: int = 7,
    minprob: float = 0.01,
    maxdepth: int | None = None,
    seed: Any = None,
    workers: int | None = None,
) -> ConditionalForest:
    """Grow a forest of conditional inference trees, with no test to stop them.

    Its prediction is the average of the leaves' class shares or means. A row that lacks a node's
    predictor goes to the larger child.

    Parameters
    ----------
    formula, data, subset, weights, na_action, minsplit, minbucket, minprob, maxdepth
        As for `ctree`.
    ntree
        The number of trees.
    mtry
        How many predictors are drawn at each split. The default is the square root of their number,
        rounded up.
    replace, fraction
        Each tree gets this `fraction` of the rows or, with `replace`, a bootstrap sample of full
        size.
    seed
        Makes the forest repeatable, whatever the number of `workers`, which are threads.

    References
    ----------
    Strobl, Boulesteix, Kneib, Augustin & Zeileis (2008), BMC Bioinformatics 9, 307.

    Examples
    --------
    >>> data = {"length": range(80), "mode": ["a", "b"] * 40, "order": ["NP"] * 50 + ["PP"] * 30}
    >>> cforest("order ~ mode + length", data, ntree=50, seed=1).importance().index[0]
    'length'
    """
    options = {
        "na_action": na_action,
        "ntree": ntree,
        "mtry": mtry,
        "replace": replace,
        "fraction": fraction,
        "minsplit": minsplit,
        "minbucket": minbucket,
        "minprob": minprob,
        "maxdepth": maxdepth,
        "seed": seed,
        "workers": workers,
    }
    return ConditionalForest.fit("cforest", formula, data, options, subset, weights)
