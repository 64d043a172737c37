"""The random terms of a formula, as columns and grouping factors."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from quantling.core.doubt import Doubt
from quantling.core.errors import DataError, ModelError, listing
from quantling.core.factors import Factor, cross
from quantling.core.numbers import Flags, Floats, Integers
from quantling.formula.design import Design, design
from quantling.formula.frame import ModelFrame
from quantling.formula.terms import RandomTerm
from quantling.formula.values import Logical, Matrix, as_factor
from quantling.models.basis import orthonormalise
from quantling.models.mixed.solver.elimination_order import EliminationOrder, separable_sets
from quantling.models.mixed.solver.iterative import ROUGHNESS, crossed_pattern
from quantling.models.mixed.solver.sparsity import find_pattern
from quantling.models.mixed.solver.system import Layout
from quantling.models.specification import Specification

MAX_COLUMNS = 100


@dataclass(frozen=True, eq=False)
class EffectBlock:
    """Effects of one grouping factor that may be correlated with each other."""

    term: RandomTerm
    design: Design
    columns: list[int]  # of the design
    transform: Floats  # from effects of the whitened columns to effects of the design's
    span: slice  # among the whitened columns of all blocks
    predictors: tuple[str, ...]  # if there are several, each has all the columns in turn
    first: int = 0  # the place of its first linear predictor

    @property
    def owners(self) -> slice:
        """The linear predictors that it adds to."""
        return slice(self.first, self.first + (len(self.predictors) or 1))

    @property
    def is_symmetric(self) -> bool:
        """Whether its effects must share one correlation. Two have only one anyway."""
        return self.term.structure == "cs" and len(self.transform) > 2

    @property
    def parameter_count(self) -> int:
        size = len(self.transform)
        return size + (1 if self.is_symmetric else size * (size - 1) // 2)

    def unit(self, scale: float) -> float:
        """Only the formula's own predictor is in the response's units, and so needs a scale."""
        return 1.0 if self.first else scale

    @property
    def group(self) -> str:
        return self.term.group_name

    @property
    def names(self) -> list[str]:
        names = [self.design.names[column] for column in self.columns]
        return [f"{predictor}:{name}" for predictor in self.predictors for name in names] or names


@dataclass(frozen=True, eq=False)
class RandomEffects:
    """`z` has a row for each observation, with the whitened columns of each group in turn."""

    blocks: tuple[EffectBlock, ...]  # in lme4's order
    groups: dict[str, Factor]  # in the order of elimination
    sets: tuple[EliminationOrder, ...]  # if there are several, the solver is iterative
    spans: dict[str, slice]
    z: Floats
    doubts: tuple[Doubt, ...]

    @cached_property
    def pattern(self) -> Layout:
        if len(self.sets) > 1:
            return crossed_pattern(self.groups, self.spans, self.sets)
        return find_pattern(self.groups, self.spans, *self.sets)

    @property
    def roughness(self) -> float:
        """How well the solver lets the deviance be minimised. It is 0 for the exact one."""
        return ROUGHNESS * (len(self.sets) > 1)

    def predictor_of(self) -> Integers:
        """Say which linear predictor each column of `z` adds to."""
        owners = np.zeros(self.z.shape[1], np.intp)
        for block in self.blocks:
            owners[block.span] = block.first + np.arange(len(block.names)) // len(block.columns)
        return owners

    def within(self, block: EffectBlock) -> slice:
        """Return a block's place among the effects of its grouping factor."""
        start = self.spans[block.group].start
        return slice(block.span.start - start, block.span.stop - start)

    def labelled_blocks(self) -> Iterator[tuple[str, EffectBlock]]:
        """Name the blocks as lme4 does: Subject, Subject.1, and so on."""
        seen: Counter[str] = Counter()
        for block in self.blocks:
            yield f"{block.group}.{seen[block.group]}" if seen[block.group] else block.group, block
            seen[block.group] += 1


def random_effects(
    frame: ModelFrame, weights: Floats, call: Specification, names: tuple[str, ...]
) -> RandomEffects:
    """`names` are those of the linear predictors, each of which has all the formula's terms."""
    copies, terms = len(names), frame.formula.all_random
    owners = dict.fromkeys(terms, (tuple(filter(None, names)), 0))
    for place, (part, formula) in enumerate(frame.formula.parts.items(), start=copies):
        owners |= dict.fromkeys(formula.random, ((part,), place))
    groups = {term.group_name: _group(term, frame) for term in terms}
    sizes = [len(groups[term.group_name].levels) for term in terms]
    # lme4 puts the most levels first. If it has to sort, it also reverses any ties.
    tie_order = 1 if sizes == sorted(sizes, reverse=True) else -1
    if tie_order < 0:
        terms = [terms[k] for k in np.argsort(sizes, kind="stable")[::-1]]

    # Uncorrelated effects of treatment columns would let only the other levels vary more than the
    # reference, and a test of the factor would then reject a true null far too often.
    designs = [
        design(
            term.columns,
            frame,
            call.contrasts,
            call.centres_slopes and not (term.correlated or term.structure),
        )
        for term in terms
    ]
    if (total := copies * sum(len(columns.names) for columns in designs)) > MAX_COLUMNS:
        widest = max(designs, key=lambda columns: len(columns.names))
        raise ModelError(
            f"The random terms have {total:,} columns, and the limit is {MAX_COLUMNS}. The widest "
            f"has {listing(widest.terms.labels)}. The grouping factor goes after the bar."
        )
    widths: Counter[str] = Counter()
    for term, columns in zip(terms, designs, strict=True):
        widths[term.group_name] += copies * len(columns.names)
    sets = separable_sets(groups, widths)
    groups = {name: groups[name] for each in sets for name in each.order}

    z, used = np.empty((len(frame), total)), 0
    blocks: dict[int, list[EffectBlock]] = {}
    spans: dict[str, slice] = {}
    doubts: list[Doubt] = []
    for group in groups:
        start = used
        for position, (term, columns) in enumerate(zip(terms, designs, strict=True)):
            if term.group_name != group:
                continue
            matrix, width = columns.matrix(frame.values, len(frame)), len(columns.names)
            blocks[position], (predictors, place) = [], owners[term]
            doubts += _between_groups(term, columns, frame, groups[group], weights > 0)
            # Uncorrelated columns may only be rescaled, so each is whitened alone.
            for first in range(1 if term.correlated else width):
                basis = orthonormalise(
                    matrix if term.correlated else matrix[:, first : first + 1], weights
                )
                if aliased := [columns.names[first + column] for column in basis.aliased]:
                    message = (
                        f"No random effect of {listing(aliased)} by {group}: aliased with "
                        "earlier columns, or always zero."
                    )
                    doubts.append(Doubt("aliased_random", message, columns=aliased, group=group))
                if basis.rank:
                    span, kept = (
                        slice(used, used + copies * basis.rank),
                        (first + basis.kept).tolist(),
                    )
                    z[:, span], used = (
                        np.tile(basis.q, copies) if copies > 1 else basis.q,
                        span.stop,
                    )
                    transform = basis.transform[basis.kept]
                    transform = np.kron(np.eye(copies), transform) if copies > 1 else transform
                    blocks[position].append(
                        EffectBlock(term, columns, kept, transform, span, predictors, place)
                    )
        if used == start:
            raise DataError(f"The random effects by {group} are zero in every row.")
        spans[group] = slice(start, used)
        is_fixed = _is_fixed(groups[group], frame)
        if is_fixed and any(
            t.columns.intercept for t in frame.formula.random if t.group_name == group
        ):
            message = (
                f"{group} is both a fixed and a grouping factor, so the data say nothing about "
                "the variance of its intercepts."
            )
            doubts.append(Doubt("fixed_and_random", message, group=group))
    found = (block for position in sorted(blocks) for block in blocks[position][::tie_order])
    in_order = tuple(sorted(found, key=lambda block: block.first))
    return RandomEffects(in_order, groups, sets, spans, z[:, :used], tuple(doubts))


def _between_groups(
    term: RandomTerm, columns: Design, frame: ModelFrame, group: Factor, used: Flags
) -> list[Doubt]:
    """Doubt the slopes of variables that never change within a level of the grouping factor.

    Without an intercept, such terms are the usual way to give each set of levels its own variance.
    """
    if not (names := list(columns.inputs())):
        return []
    constant = _constant_within(group, names, frame, used)
    others = (t for t in frame.formula.all_random if t.group_name == term.group_name)
    is_split = not any(t.columns.intercept for t in others) and not term.correlated
    if not constant or is_split or (len(columns.names) == 1 and _is_indicator(frame, constant[0])):
        return []
    return [_between_doubt(constant, term.group_name)]


def doubts_about_random_smooths(frame: ModelFrame, used: Flags) -> Iterator[Doubt]:
    """Doubt the same slopes where they are written as s(Subject, x, bs = "re"), or as curves."""
    for smooth in (smooth for smooth in frame.formula.all_smooths if smooth.is_random):
        groups = {n: x for n in smooth.variables if isinstance(x := frame.values[n], Factor)}
        slopes = [n for n in smooth.variables if n not in groups and not _is_indicator(frame, n)]
        if groups and slopes:
            group = cross(list(groups.values()), ":")
            if constant := _constant_within(group, slopes, frame, used):
                yield _between_doubt(constant, ":".join(groups))


def _constant_within(group: Factor, names: list[str], frame: ModelFrame, used: Flags) -> list[str]:
    codes, example = group.codes[used], np.zeros(len(group.levels), np.intp)
    example[codes] = np.arange(len(codes))
    constant, rows = [], example[codes]
    for name in names:
        value = frame.values[name]
        cells = value.values if isinstance(value, Matrix | Logical) else value
        cells = (cells.codes if isinstance(cells, Factor) else cells)[used]
        # One that is the same in every row is aliased, which has a doubt of its own.
        if np.array_equal(cells[rows], cells) and (cells != cells[0]).any():
            constant.append(name)
    return constant


def _between_doubt(constant: list[str], group: str) -> Doubt:
    message = (
        f"{listing(constant)} never varies within a level of {group}, so the data say "
        f"nothing about its slope by {group}. Take it out of that random term."
    )
    return Doubt("slope_between_groups", message, variables=constant, group=group)


def _is_indicator(frame: ModelFrame, name: str) -> bool:
    value = frame.values[name]
    return isinstance(value, np.ndarray) and bool(np.isin(value, (0, 1)).all())


def _is_fixed(group: Factor, frame: ModelFrame) -> bool:
    alone = (frame.values[term[0]] for term in frame.formula.fixed.terms if len(term) == 1)
    return any(isinstance(x, Factor) and np.array_equal(x.codes, group.codes) for x in alone)


def _group(term: RandomTerm, frame: ModelFrame) -> Factor:
    factor = cross([as_factor(frame.values[name]) for name in term.group], ":")
    if factor.levels == ("FALSE", "TRUE"):
        factor = factor.without_unused()
    if len(factor.levels) < 2:
        raise DataError(
            f"The grouping factor {term.group_name} has only one level, {factor.levels[0]!r}, "
            "in the rows used."
        )
    return factor
