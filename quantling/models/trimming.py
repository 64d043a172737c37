"""Cut a call down to the rows and columns that its model used, which is all that gets saved."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from quantling.core.alignment import in_order_of
from quantling.core.factors import Factor
from quantling.core.frames import as_numbers
from quantling.core.numbers import Integers
from quantling.formula.evaluation import Scope, column_names
from quantling.formula.frame import ModelFrame, anonymous_levels, subset_rows, subtracted_variables
from quantling.formula.syntax import Call, Chain, Name, Node, parse_expression, parse_sides, walk
from quantling.formula.values import as_factor, from_column
from quantling.models.correlation import SERIES, series_numbers
from quantling.models.specification import ROWS_WITH_GAPS, Specification


def trimmed(call: Specification, frame: ModelFrame) -> Specification:
    """Return a call whose frame has the same values, with no trace of other rows and columns.

    What terms such as scale(x) learnt from all the rows goes along, as the call's `memory`.
    """
    gaps = (call.memory or {}).get(ROWS_WITH_GAPS, 0)
    if call.rows is None:
        whole = call.subset is None
        gaps += len(call.data if whole else subset_rows(Scope(call.data), call.subset)) - len(frame)
    call = call.on_rows(frame, slice(None))
    kept, rows = np.unique(frame.rows, return_inverse=True)
    used, names = _columns(call, frame), column_names(call.data)
    places = [k for k, name in enumerate(names) if name in used]
    data = call.data.iloc[kept, places].copy()
    memory = {key: x for key, x in frame.memory.items() if not key.startswith("column ")}
    memory[ROWS_WITH_GAPS] = gaps
    gone = {level for levels in frame.dropped_levels.values() for level in levels}
    for position, name in enumerate(names[k] for k in places):
        column = data.iloc[:, position]
        if isinstance(column.dtype, pd.CategoricalDtype):
            data.isetitem(position, column.cat.remove_unused_categories().array)
        if isinstance(known := frame.memory[f"column {name}"], Factor):
            seen = set(as_factor(from_column(column)).used_levels())
            gone.update(set(known.levels) - seen)
            known = known.with_levels(level for level in known.levels if level in seen)
        memory[f"column {name}"] = known
    for node in (n for side in parse_sides(call.formula) if side for n in walk(side)):
        if _only_orders_levels(node) and node.text in memory:
            levels, value = memory[node.text], frame.values.get(node.text)
            own = set(value.levels) if isinstance(value, Factor) else set()
            memory[node.text] = type(levels)(x for x in levels if x in own or x not in gone)
    data.index = _without_unused(data.index)
    vectors: dict[str, Any] = {name: _on_rows(call, name, kept) for name in ("weights", "offset")}
    if not (call.subset is None or isinstance(call.subset, str)):
        vectors["subset"] = np.ones(len(kept), bool)
    if (starts := call.options.get("ar_start")) is not None:
        memory[SERIES] = series_numbers(starts, frame)[kept]
        if not isinstance(starts, str):
            vectors["options"] = call.options | {"ar_start": memory[SERIES]}
    return replace(call, data=data, rows=rows, memory=memory, **vectors)


def saved(call: Specification, frame: ModelFrame) -> dict[str, Any]:
    """Return all that is saved of a call and its frame."""
    return {"call": vars(trimmed(call, frame)), "frame": _frame_notes(call, frame)}


def restored(
    state: dict[str, Any], evaluate: Callable[[Specification], ModelFrame] = Specification.frame
) -> tuple[Specification, ModelFrame]:
    call = Specification(**state["call"])
    # Format 1 may hold zeros in place of a column that is only subtracted. Nothing is to read them.
    is_real = [f"column {name}" in (call.memory or {}) for name in column_names(call.data)]
    call = call if all(is_real) else replace(call, data=call.data.loc[:, is_real])
    return call, replace(evaluate(call), **state["frame"])


def _frame_notes(call: Specification, frame: ModelFrame) -> dict[str, Any]:
    """Return the fields that say what a frame left out, which a trimmed call cannot tell."""
    levels = anonymous_levels(frame, call.subset)
    return {"dropped_rows": frame.dropped_rows, "dropped_levels": levels, "doubts": frame.doubts}


def _names(nodes: Iterable[Node]) -> set[str]:
    return {n.name for node in nodes for n in walk(node) if isinstance(n, Name)}


def _expressions(*arguments: object) -> list[Node]:
    return [parse_expression(given) for given in arguments if isinstance(given, str)]


def _columns(call: Specification, frame: ModelFrame) -> set[str]:
    """Return the columns that the formula reads, less those that it only subtracts."""
    formula, fixed = frame.formula, frame.formula.fixed
    nodes = [node for side in parse_sides(call.formula) if side for node in walk(side)]
    subtracted = subtracted_variables(formula)
    needed = _names(
        [
            *(node for name, node in fixed.variables.items() if name not in subtracted),
            *(smooth.call for smooth in formula.all_smooths),
            *fixed.bars,
            # The groups of lm_list and of aov are no part of their frames' formulas.
            *(x.operands[-1] for x in nodes if isinstance(x, Chain) and x.operators == ("|",)),
            *(x for x in nodes if isinstance(x, Call) and x.function == "Error"),
            *(node for part in formula.parts.values() for node in part.fixed.variables.values()),
            *(bar for part in formula.parts.values() for bar in part.fixed.bars),
            *fixed.offsets,
            *_expressions(call.weights, call.offset),
            *filter(None, [formula.response]),
        ]
    )
    listed = _names(fixed.variables.values())
    written = _names(nodes)
    read = {key.removeprefix("column ") for key in frame.memory if key.startswith("column ")}
    only_to_choose = _names(_expressions(call.subset)) - needed - listed - written
    return read - only_to_choose - (listed - needed)


def _only_orders_levels(node: Node) -> bool:
    """as.numeric(f) and factor(f, labels = ...) count the levels, so they need them all."""
    if not isinstance(node, Call):
        return False
    is_plain = node.function in ("factor", "as.factor", "ordered", "as.ordered")
    return node.function == "relevel" or (is_plain and len(node.arguments) == 1)


def _on_rows(call: Specification, name: str, rows: Integers) -> Any:
    if (given := getattr(call, name)) is None or isinstance(given, str):
        return given
    if isinstance(given, pd.Series):
        given = in_order_of(given, call.data.index, name)
    return as_numbers(given, name)[rows]


def _without_unused(index: pd.Index) -> pd.Index:
    if isinstance(index, pd.MultiIndex):
        levels = [_without_unused(index.get_level_values(k)) for k in range(index.nlevels)]
        return pd.MultiIndex.from_arrays(levels)
    return index.remove_unused_categories() if isinstance(index, pd.CategoricalIndex) else index
