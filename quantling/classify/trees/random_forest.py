"""`random_forest`: Breiman's forest of unpruned trees."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from quantling.classify.trees.base import check_size
from quantling.classify.trees.breiman_importance import shuffled_losses
from quantling.classify.trees.forests import Forest, Grove
from quantling.classify.trees.growing import Rules
from quantling.classify.trees.nodes import Tree
from quantling.classify.trees.shuffling import within_nodes
from quantling.classify.trees.tables import Predictors, Sample
from quantling.classify.trees.unpruned import grow_unpruned
from quantling.core.numbers import Floats, Integers


class RandomForest(Forest):
    """The result of `random_forest`. A leaf holds only the class that it votes for."""

    _title = "Random forest"

    def _default_mtry(self) -> int:
        return math.isqrt(len(self._names)) if self.classes else max(1, len(self._names) // 3)

    def _read_rules(self, mtry: int) -> Rules:
        nodesize = self._options["nodesize"]
        nodesize = (1 if self.classes else 5) if nodesize is None else nodesize
        return Rules(False, mtry, minsplit=check_size("nodesize", nodesize) + 1, minbucket=1)

    def _trees(
        self, data: Predictors, sample: Sample, generator: np.random.Generator
    ) -> tuple[Tree, Integers]:
        return grow_unpruned(data, sample, self.mtry, self._rules.minsplit, generator)

    def _shuffled_losses(
        self,
        grove: Grove,
        trees: Integers,
        rows: Integers,
        strata: Callable[[int], Integers],
        shuffle: Callable[[Integers], Integers],
    ) -> Floats:
        roots = grove.tree.roots().take(trees)
        return shuffled_losses(
            grove.tree,
            grove.values.ravel().astype(float),
            1.0 if self.classes else math.inf,
            self._x,
            self._y.astype(float),
            trees,
            rows,
            lambda j: rows.take(shuffle(within_nodes(strata(j), roots))),
        )

    def _leaf_values(self, means: Floats, generator: np.random.Generator) -> Floats:
        if not self.classes:
            return means
        # A tie must not always go to the first class.
        return (means + 1e-12 * generator.random(means.shape)).argmax(axis=1).astype(np.uint8)


def random_forest(
    formula: str,
    data: Any,
    *,
    subset: Any = None,
    weights: Any = None,
    na_action: str = "pass",
    ntree: int = 500,
    mtry: int | None = None,
    replace: bool = True,
    fraction: float = 0.632,
    nodesize: int | None = None,
    seed: Any = None,
    workers: int | None = None,
) -> RandomForest:
    """Grow Breiman's random forest: unpruned CART trees on bootstrap samples, which vote.

    Factors are split by subsets of their levels, and shuffled as a whole for importance. A row that
    lacks a node's predictor goes to the larger child.

    Parameters
    ----------
    formula, data, subset, weights, na_action, ntree, replace, fraction, seed, workers
        As for `cforest`.
    mtry
        How many predictors are drawn at each split. The default is the square root of their number
        or, for a numeric response, a third of it, rounded down.
    nodesize
        A node with no more rows than this is a leaf: 1, or 5 for a numeric response.

    References
    ----------
    Breiman (2001), Machine Learning 45, 5-32.

    Examples
    --------
    >>> data = {"length": range(80), "order": ["NP"] * 50 + ["PP"] * 30}
    >>> random_forest("order ~ length", data, seed=1).predict({"length": [3, 70]}).tolist()
    ['NP', 'PP']
    """
    options = {
        "na_action": na_action,
        "ntree": ntree,
        "mtry": mtry,
        "replace": replace,
        "fraction": fraction,
        "nodesize": nodesize,
        "seed": seed,
        "workers": workers,
    }
    return RandomForest.fit("random_forest", formula, data, options, subset, weights)
