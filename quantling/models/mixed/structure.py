"""A formula's random terms as single columns, from which smaller formulas are written."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from itertools import product
from typing import NamedTuple

import numpy as np

from quantling.core.numbers import Floats
from quantling.formula.contrasts import Coding
from quantling.formula.design import INTERCEPT, Design
from quantling.formula.syntax import quoted
from quantling.formula.terms import Formula, RandomTerm, Term, as_operand
from quantling.models.mixed.random_effects import RandomEffects


class RandomColumn(NamedTuple):
    """One column of a random term. Those of a basis, such as poly(x, 2), count as one."""

    owner: RandomTerm
    term: Term  # empty for the intercept
    name: str
    text: str  # how to write it as a number
    places: tuple[int, ...]  # in the owner's design
    factors: tuple[str, ...] = ()  # those of the term that have contrasts


@dataclass(frozen=True, eq=False)
class RandomStructure:
    formula: Formula
    columns: list[RandomColumn]
    parameter_count: int

    @classmethod
    def of(cls, formula: Formula, effects: RandomEffects) -> RandomStructure:
        designs = {b.term: b.design for b in effects.blocks}
        # A refit shares the blocks of another fit, and so has other objects for the same terms.
        own = [
            term for term in designs if not any(b.first for b in effects.blocks if b.term is term)
        ]
        order = [(term.group_name, term.columns.labels) for term in formula.random]
        own.sort(key=lambda term: order.index((term.group_name, term.columns.labels)))
        columns = [column for term in own for column in _columns(term, designs[term])]
        return cls(formula, columns, sum(block.parameter_count for block in effects.blocks))

    @property
    def terms(self) -> list[RandomTerm]:
        return list(dict.fromkeys(column.owner for column in self.columns))

    def text(
        self,
        without: Collection[RandomColumn] = (),
        correlated: Collection[RandomTerm] | None = None,
    ) -> str:
        """Write the formula less some columns, with just these terms `correlated` if given."""
        bars = (
            self.bar(term, without, term.correlated if correlated is None else term in correlated)
            for term in self.terms
        )
        return with_bars(self.formula, [bar for bar in bars if bar])

    def bar(self, owner: RandomTerm, without: Collection[RandomColumn], correlated: bool) -> str:
        own = [column for column in self.columns if column.owner is owner]
        if not (kept := [column for column in own if column not in without]):
            return ""
        has_intercept = not kept[0].term
        parts, whole = ["1" if has_intercept else "0"], [set[str]()]
        for term in owner.columns.terms:
            columns = [column for column in kept if column.term == term]
            # A factor keeps its contrasts only beside the intercept and the term's margins.
            has_margins = all(
                has_intercept and set(term) - {name} in whole
                for column in columns
                for name in column.factors
            )
            if len(kept) == len(own) or (
                has_margins and len(columns) == sum(column.term == term for column in own)
            ):
                parts.append(":".join(as_operand(owner.columns.variables[name]) for name in term))
                whole.append(set(term))
            else:
                parts += [column.text for column in columns]
        is_single = sum(len(column.places) for column in kept) == 1
        return write_bar(" + ".join(parts), owner, correlated or is_single)


def write_bar(columns: str, owner: RandomTerm, correlated: bool) -> str:
    group = ":".join(map(as_operand, owner.group.values()))
    if owner.structure == ("cs" if correlated else "diag"):
        return f"{owner.structure}({columns} | {group})"
    return f"({columns} {'|' if correlated else '||'} {group})"


def with_bars(formula: Formula, bars: list[str]) -> str:
    """Put other random terms in a formula, and keep its fixed part as it was typed if possible."""
    text = formula.text
    for old in formula.fixed.bars:
        text = text.replace(f" + {as_operand(old)}", "", 1)
    if any(old.text in text for old in formula.fixed.bars) or " ." in text:
        assert formula.response is not None
        text = f"{formula.response.text} ~ {replace(formula.fixed, bars=()).written_out()}"
    return " + ".join([text, *bars])


def _columns(owner: RandomTerm, design: Design) -> Iterator[RandomColumn]:
    if design.terms.intercept:
        yield RandomColumn(owner, (), INTERCEPT, "1", (0,))
    labels = design.labels()
    for term, codings in zip(design.terms.terms, design.codings, strict=True):
        operands = {name: as_operand(design.terms.variables[name]) for name in term}
        texts = [_as_numbers(operands[name], coding) for name, coding in codings.items()]
        places = np.arange(len(design.names))[design.columns[":".join(term)]].tolist()
        factors = tuple(name for name, coding in codings.items() if coding)
        cells = [":".join(cell[::-1]) for cell in product(*texts[::-1])]
        if len(cells) < len(places):
            text = ":".join(operands.values())
            yield RandomColumn(owner, term, ":".join(term), text, tuple(places))
            continue
        for place, text in zip(places, cells, strict=True):
            name = labels.get(design.names[place], design.names[place])
            yield RandomColumn(owner, term, name, text, (place,), factors)


def _as_numbers(operand: str, coding: Coding | None) -> list[str]:
    if coding is None:
        return [operand]
    return [_weighted(operand, coding.levels, column) for column in coding.matrix.T]


def _weighted(operand: str, levels: tuple[str, ...], weights: Floats) -> str:
    """Write a column such as I((f == "b") - (f == "a")), in whole numbers if it allows them."""
    weights = weights.round(12)
    whole = weights / np.abs(weights[weights != 0]).min(initial=np.inf)
    weights = whole.round() if np.allclose(whole, whole.round()) else weights
    pairs = sorted(zip(weights.tolist(), levels, strict=True), key=lambda pair: pair[0] < 0)
    parts = [
        f"{'-' if w < 0 else '+'} {'' if abs(w) == 1 else f'{abs(w):.6g} * '}"
        f"({operand} == {level if levels == ('FALSE', 'TRUE') else quoted(level)})"
        for w, level in pairs
        if w
    ]
    text = " ".join(parts).removeprefix("+ ")
    return f"I({text})" if len(parts) > 1 else f"as.numeric({text or 0})"
