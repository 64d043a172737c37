"""What forests share: many trees, each on a sample of the rows and predictors."""

from __future__ import annotations

import math
from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from itertools import compress
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, TypeVar

import numpy as np
import pandas as pd

from quantling.classify.frames import kinds_of_rows
from quantling.classify.trees.base import TreeModel, check_size
from quantling.classify.trees.growing import Rules
from quantling.classify.trees.nodes import SIZE, VARIABLE, Cases, Router, Tree
from quantling.classify.trees.shuffling import shuffle_within, signatures
from quantling.classify.trees.tables import Predictors, Sample
from quantling.core import upward
from quantling.core.arguments import check_count, check_flag, check_number
from quantling.core.errors import ArgumentError, ModelError, counted
from quantling.core.numbers import Flags, Floats, Integers
from quantling.core.runtime.parallel import Seed, generators, parallel_map, random_generator
from quantling.io.migration import shuffle_in_turn

if TYPE_CHECKING:
    from matplotlib.axes import Axes
Item = TypeVar("Item")
Answer = TypeVar("Answer")

MAX_TREES = 100_000
# Trees times rows. Fewer leave NumPy waiting for Python, and more overflow the processor's cache.
_ROWS_AT_ONCE = 100_000


class Grove(NamedTuple):
    """Trees that were grown together."""

    tree: Tree
    values: np.ndarray  # each node's class shares or mean, or else the class that it votes for
    bags: np.ndarray  # for each tree, a bit for each row that is out of its bag

    @classmethod
    def of(cls, arrays: Sequence[np.ndarray]) -> Grove:
        return cls(Tree(*arrays[:3]), arrays[3], np.atleast_2d(arrays[4]))

    def out_of_bag(self, rows: int) -> tuple[Integers, Integers]:
        """Return each pair of a tree and a row that it did not see."""
        is_out = np.unpackbits(self.bags, axis=1, count=rows).view(bool)
        return np.divmod(np.flatnonzero(is_out), rows)


def _check_ntree(ntree: object) -> int:
    if (count := check_count("ntree", ntree)) > MAX_TREES:
        raise ArgumentError(f"`ntree` is {count:,}; the limit is {MAX_TREES:,}.")
    return count


class Forest(TreeModel):
    """What was learned is the arrays of each `Grove`."""

    _title: ClassVar[str]
    _rules: Rules

    @abstractmethod
    def _default_mtry(self) -> int: ...

    @abstractmethod
    def _read_rules(self, mtry: int) -> Rules: ...

    def _prepare(self) -> None:
        super()._prepare()
        options, p = self._options, len(self._names)
        self.ntree = _check_ntree(options["ntree"])
        mtry = self._default_mtry() if options["mtry"] is None else options["mtry"]
        self.mtry = min(check_size("mtry", mtry), p)
        self._rules = self._read_rules(self.mtry)
        check_flag("replace", options["replace"])
        fraction = check_number("fraction", options["fraction"], 0, 1)
        self._size = self.nobs if options["replace"] else max(1, int(fraction * self.nobs))

    def _map(
        self, task: Callable[[Item], Answer], items: Sequence[Item], what: str
    ) -> Iterator[Answer]:
        workers = self._options["workers"]
        return iter(parallel_map(task, items, what, workers=workers, threads=True, cluster=False))

    def _learn(self) -> list[tuple[np.ndarray, ...]]:
        return list(self._map(*self._plan(self.ntree, self._options["seed"]), "Growing trees"))

    def _plan(self, ntree: int, seed: Seed) -> tuple[Callable[[Any], Any], list[Any]]:
        """Return the function that grows a grove, and each one's size and generator."""
        firsts, kinds = kinds_of_rows(np.column_stack([self._x, self._y]))
        # Equal rows grow a tree as one, but those out of bag are shuffled one by one.
        cells = ntree * max(len(firsts) * max(1, self._width - 1), self.nobs // 2)
        groves = min(ntree, math.ceil(cells / _ROWS_AT_ONCE))
        sizes = map(len, np.array_split(range(ntree), groves))
        grow_some = partial(self._grow, self._data, firsts, kinds)
        return lambda item: grow_some(*item), [*zip(sizes, generators(seed, groves), strict=True)]

    def _grow(
        self,
        data: Predictors,
        firsts: Integers,
        kinds: Integers,
        count: int,
        generator: np.random.Generator,
    ) -> tuple[np.ndarray, ...]:
        """Grow `count` trees. Equal rows go down as one, with the number of their copies."""
        n, copies, bags = self.nobs, np.empty((count, len(firsts))), []
        for own in copies:
            drawn = generator.choice(n, self._size, self._options["replace"], shuffle=False)
            own[:] = np.bincount(kinds.take(drawn), minlength=len(firsts))
            bags.append(np.packbits(np.bincount(drawn, minlength=n) == 0))
        trees, used = copies.nonzero()
        sample = self._sample(self._rules, firsts[used], trees, copies[trees, used])
        tree, places = self._trees(data, sample, generator)
        sums = self._node_sums(len(tree.nodes), sample.rows, places, sample.copies)
        return *tree, self._leaf_values(sums / tree.nodes[:, SIZE, None], generator), np.array(bags)

    @abstractmethod
    def _trees(
        self, data: Predictors, sample: Sample, generator: np.random.Generator
    ) -> tuple[Tree, Integers]: ...

    def _leaf_values(self, means: Floats, generator: np.random.Generator) -> np.ndarray:
        return means

    @property
    def _is_old(self) -> bool:
        """Whether release 0.2 or earlier grew the trees, one by one. It shuffled in its own way."""
        return self._learned[0][4].ndim == 1

    @property
    def _groves(self) -> list[Grove]:
        return list(map(Grove.of, self._learned))

    def _average(self, x: Floats, oob: bool = False) -> Floats:
        firsts, kinds = kinds_of_rows(x)
        cases, count, width = Cases.of(x[firsts]), len(x) if oob else len(firsts), self._width

        def add_up(grove: Grove) -> Floats:
            """Return a row of sums for each class, and one that counts the trees."""
            router, roots = Router(grove.tree, cases), grove.tree.roots()
            total, step = np.zeros((width + 1, count)), max(1, _ROWS_AT_ONCE // len(roots))
            step = 8 * math.ceil(step / 8)
            for start in range(0, count, step):
                size = min(step, count - start)
                if oob:
                    trees, at = grove._replace(bags=grove.bags[:, start // 8 :]).out_of_bag(size)
                else:
                    trees, at = np.divmod(np.arange(len(roots) * size), size)
                rows = kinds.take(at + start) if oob else at + start
                found = grove.values.take(router.leaves(roots.take(trees), rows), axis=0)
                if found.ndim == 1:
                    sums = np.bincount(found * np.intp(size) + at, None, width * size)
                else:
                    sums = np.array([np.bincount(at, column, size) for column in found.T])
                total[:-1, start : start + size] = sums.reshape(width, size)
                total[-1, start : start + size] = np.bincount(at, None, size)
            return total

        total = sum(self._map(add_up, self._groves, "Predicting"), np.zeros((width + 1, count)))
        with np.errstate(invalid="ignore"):
            means = (total[:-1] / total[-1]).T
        return means if oob else means[kinds]

    def _support(self, x: Floats) -> Floats:
        return self._average(x)

    @cached_property
    def _oob_support(self) -> Floats:
        return self._average(self._x, oob=True)

    def predict(self, newdata: Any = None, type: str = "class", *, oob: bool = False) -> Any:
        """Predict the "class" or mean, or the "probs", for new data or for the fitted rows.

        With `oob`, each fitted row is predicted by the trees that did not see it. Only that is a
        fair measure of accuracy. A row that every tree saw is then missing.
        """
        if not oob:
            return self._predict(newdata, type)
        if newdata is not None:
            raise ArgumentError("`oob` is for the fitted rows, so it takes no `newdata`.")
        kind = self._check_type(type)
        # Each token of a row has its own bags, so the row gets their mean.
        support = pd.DataFrame(self._oob_support).groupby(self._cells).mean().to_numpy(copy=True)
        return self._labelled(support, kind).set_axis(self._table.index)

    def _assessed(self) -> tuple[Floats, str]:
        return self._oob_support, "Each row is predicted by the trees that did not see it."

    @abstractmethod
    def _shuffled_losses(
        self,
        grove: Grove,
        trees: Integers,
        rows: Integers,
        strata: Callable[[int], Integers],
        shuffle: Callable[[Integers], Integers],
    ) -> Floats:
        """Return the summed rise in loss for each predictor and tree, over its `rows`."""

    def _rises(
        self,
        grove: Grove,
        associated: Flags | None,
        nperm: int,
        generator: np.random.Generator,
    ) -> Floats:
        """For each predictor, return the sum of the trees' rises in loss, the number of trees that
        use it, that of all the trees with rows out of bag, and the sum of the rises' squares."""
        tree, data, total = grove.tree, self._data, np.zeros((4, len(self._names)))
        trees, rows = grove.out_of_bag(self.nobs)
        if not len(rows):
            return total
        sizes = np.bincount(trees, minlength=len(grove.bags))
        signs = []
        if associated is not None:
            tags = signatures(tree, data, generator)
            firsts = trees * tags.shape[1]
            signs = [
                tags.take(firsts + start + codes.take(rows))
                for start, codes in zip(data.starts, data.codes, strict=False)
            ]

        def strata(j: int) -> Integers:
            return sum(
                compress(signs, () if associated is None else associated[j]),
                np.zeros(len(rows), np.int64),
            )

        shuffle = partial(shuffle_in_turn if self._is_old else shuffle_within, generator=generator)
        each = (self._shuffled_losses(grove, trees, rows, strata, shuffle) for _ in range(nperm))
        rises = np.sum([*each], axis=0) / (nperm * np.maximum(sizes, 1))
        total[0], total[3] = rises.sum(axis=1), (rises**2).sum(axis=1)
        is_used = np.zeros((len(sizes), len(self._names) + 1), bool)  # leaves fill the last column
        is_used[(tree.parents() < 0).cumsum() - 1, tree.nodes[:, VARIABLE]] = True
        total[1], total[2] = is_used[sizes > 0, :-1].sum(axis=0), np.count_nonzero(sizes)
        return total

    def importance(
        self,
        conditional: bool = False,
        *,
        threshold: float = 0.2,
        nperm: int = 1,
        scale: bool = False,
        seed: Any = None,
    ) -> pd.Series:
        """Return how much worse a tree predicts out of bag once a predictor is shuffled.

        For `cforest` that is the rise in log loss, averaged over the trees that use the
        predictor, which is shuffled among the rows that reach each split on it, as in partykit.
        For `random_forest` it is the fall in accuracy, averaged over all trees. For a numeric
        response it is the rise in mean squared error. The largest comes first.

        Parameters
        ----------
        conditional
            Whether to shuffle only among rows that the tree's cuts on associated predictors do not
            part, so that a mere correlate of a cause gets little credit (Strobl et al. 2008).
        threshold
            Two predictors are associated if 1 - p is above it.
        nperm
            The number of shuffles for each tree.
        scale
            Whether to divide by the standard error over the trees, as R's randomForest does.
        seed
            For the shuffles. By default they follow from the forest's seed.
        """
        threshold, nperm = check_number("threshold", threshold, 0, 1), check_count("nperm", nperm)
        associated = self._data.associated(threshold) if conditional else None
        groves, step = self._groves, 25 if self._is_old else 1
        streams = [groves[start : start + step] for start in range(0, len(groves), step)]

        def add_up(item: tuple[list[Grove], np.random.Generator]) -> Floats:
            groves, generator = item
            return np.sum([self._rises(x, associated, nperm, generator) for x in groves], 0)

        start = random_generator([self._options["seed"], 1] if seed is None else seed)
        items = list(zip(streams, generators(start, len(streams)), strict=True))
        return self._averaged(self._map(add_up, items, "Importance"), check_flag("scale", scale))

    def regrown_importance(self, ntree: int, seed: Seed) -> pd.Series:
        """Return the scaled importance in new trees, which are forgotten as they are measured.

        :meta private:
        """
        grow_one, items = self._plan(_check_ntree(ntree), seed)

        def add_up(item: tuple[int, np.random.Generator]) -> Floats:
            return self._rises(Grove.of(grow_one(item)), None, 1, item[1])

        return self._averaged(self._map(add_up, items, ""), scale=True)

    def _averaged(self, totals: Iterator[Floats], scale: bool) -> pd.Series:
        rises, users, trees, squares = np.sum(list(totals), axis=0)
        if not trees.any():
            raise ModelError("No row is out of bag, so nothing can be measured. Lower `fraction`.")
        means = rises / (counts := np.maximum(users if self._rules.conditional else trees, 1))
        if scale:
            errors = np.sqrt((squares / counts - means**2).clip(0) / counts)
            means /= np.where(errors > 0, errors, 1)
        found = pd.Series(means, pd.Index(self._names, name="variable"), name="importance")
        return found.sort_values(ascending=False, kind="stable")

    def tidy(self, conditional: bool = False) -> pd.DataFrame:
        """Return each `variable` with its `importance`."""
        return self.importance(conditional).reset_index()

    def plot(self, ax: Axes | None = None, *, conditional: bool = False, size: Any = None) -> Axes:
        """Draw the predictors' importance."""
        measure = "rise in log loss" if self._rules.conditional else "fall in accuracy"
        measure = measure if self.classes else "rise in squared error"
        title = f"{'Conditional importance' if conditional else 'Importance'} ({measure})"
        return upward.plot.classifiers.importance(self.importance(conditional), title, ax, size)

    def _describe(self) -> list[str]:
        way = "with" if self._options["replace"] else "without"
        drawn = f"{self._size:,} of {self.nobs:,}, {way}"
        lines = [
            f"{self._title} of {counted(self.ntree, 'tree')}",
            f"Predictors tried at each split: {self.mtry} of {len(self._names)}",
            f"Rows for each tree: {drawn} replacement",
        ]
        if never := int(np.isnan(self._oob_support[:, 0]).sum()):
            lines.append(f"Rows that were never out of bag: {never:,}")
        return ["\n".join(lines), *self._performance(self._oob_support, "out of bag")]
