"""What all classifiers share: reading the formula, predicting, printing, refitting, saving."""

from __future__ import annotations

import copy
import math
from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from quantling.classify.confusion import accuracy_text
from quantling.classify.frames import (
    check_magnitude,
    check_one_response,
    doubts_about_response,
    known_levels,
    on_rows,
    predictor_names,
    read_frame,
    tokens_of,
    without_empty_rows,
)
from quantling.classify.partial_dependence import PartialDependence, partial_dependence
from quantling.core import printing, upward
from quantling.core.doubt import Doubt
from quantling.core.errors import (
    ArgumentError,
    DataError,
    check_choice,
    listing,
    warn,
)
from quantling.core.factors import Factor
from quantling.core.frames import as_frame
from quantling.core.numbers import Flags, Floats, Integers, format_number
from quantling.core.result import Result
from quantling.core.runtime.parallel import random_generator
from quantling.formula.design import Design
from quantling.formula.frame import ModelFrame
from quantling.formula.values import (
    Logical,
    Matrix,
    Value,
    as_factor,
    is_missing,
    numbers,
    take,
)
from quantling.inference.results import FitMeasures
from quantling.models.notes import notes
from quantling.models.outcome_values import outcome_values
from quantling.models.specification import Specification, specify
from quantling.models.trimming import restored, saved

MAX_CLASSES = 200
_CHUNK_CELLS = 10_000_000


class Classifier(Result):
    """A fitted classifier. It never changes: `update` and `refit` return new ones.

    Attributes
    ----------
    classes
        The levels of the response, or none if it is a number.
    doubts
        The warnings that the fit gave, which also stand in its printout.
    """

    classes: tuple[str, ...]
    gives_probabilities: ClassVar[bool] = True  # whether that is what `_support` returns

    _takes_numbers: ClassVar[bool] = True  # or else a numeric response is a factor
    _takes_weights: ClassVar[bool] = False  # or else a row is repeated as often as it occurs
    _types: ClassVar[tuple[str, ...]] = ()  # of prediction, beyond the common ones
    # Those that the rows used do not tell, or that take fitting.
    _saved_properties: ClassVar[tuple[str, ...]] = ("class_values",)
    _x: Any  # the fitted rows, as `_encode` gives them

    def __init__(
        self,
        specification: Specification,
        learned: Any = None,
        frame: ModelFrame | None = None,
        **known: object,
    ) -> None:
        """`learned` and `frame` are what `_learn` and `_read_frame` would give, if known.

        `known` are the values of cached properties.
        """
        vars(self).update(known)
        options = dict(specification.options)
        if "seed" in options and not (type(options["seed"]) is int and options["seed"] >= 0):
            # Whatever is drawn later, such as a shuffle for importance, must be repeatable.
            options["seed"] = int(random_generator(options["seed"]).integers(2**63))
        options = copy.deepcopy(options)
        self._specification, self._options = replace(specification, options=options), options
        table = self._read_frame(self._specification) if frame is None else frame
        # The model learns from `_frame`, and `_cells` has the row of `_table` for each of its rows.
        self._table = without_empty_rows(table) if learned is None else table
        if self._takes_weights:
            self._frame, self._cells = self._table, np.arange(len(self._table))
        else:
            self._frame, self._cells = tokens_of(self._table, self.function)
        self._read_response()
        self.doubts = (*table.doubts, *doubts_about_response(self._table, self.classes))
        self._prepare()
        self._learned = self._learn() if learned is None else learned
        self.doubts += self._doubts()

    @classmethod
    def fit(
        cls, function: str, formula: str, data: Any, options: dict[str, Any], *shared: Any
    ) -> Self:
        """`shared` are the subset and any weights.

        :meta private:
        """
        specification = specify(function, formula, data, options, *shared)
        check_one_response(specification)
        return cls(specification)._warned()

    def _warned(self) -> Self:
        for doubt in self.doubts:
            warn(doubt)
        return self

    @classmethod
    def _read_frame(cls, specification: Specification) -> ModelFrame:
        return read_frame(specification)

    def _read_response(self) -> None:
        value, name = self._frame.response, self._frame.response_name
        if isinstance(value, Matrix):
            raise DataError(
                f"The response {name} must be one column. For a table of counts, give each "
                "class its own rows, and name the counts in `weights`."
            )
        self._y: Floats
        if self._takes_numbers and not isinstance(value, Factor | Logical):
            self.classes, self._y = (), numbers(value)
            if self._y.min() == self._y.max():
                raise self._one_value(format_number(self._y[0]))
            if np.ptp(self._y) < 1e-145:  # its squares would vanish
                raise DataError(f"The response {name} is too small to square. Take its log.")
            return
        factor = as_factor(value).without_unused()
        self.classes, self._y = factor.levels, factor.codes
        if len(self.classes) == 1:
            raise self._one_value(repr(self.classes[0]))
        if len(self.classes) > MAX_CLASSES:
            raise DataError(
                f"The response {name} has {len(self.classes):,} classes "
                f"({listing(self.classes, 3)}); the limit is {MAX_CLASSES}."
            )

    def _one_value(self, shown: str) -> DataError:
        return DataError(
            f"The response {self._frame.response_name} has only one "
            f"{'class' if self.classes else 'value'}, {shown}, in the rows used, so there is "
            "nothing to predict."
        )

    @abstractmethod
    def _prepare(self) -> None:
        """Check the options and encode the predictors."""

    def _learn(self) -> Any:
        """Return what is random or slow to find, as plain arrays, which will be saved."""
        return ()

    def _doubts(self) -> tuple[Doubt, ...]:
        """Return any reasons to doubt what was learned."""
        return ()

    @abstractmethod
    def _encode(self, values: Mapping[str, Value], rows: int, lenient: bool = False) -> Any:
        """Return a row for each case. `lenient` lets pass the unseen levels that can be handled."""

    def _encodable(self, values: Mapping[str, Value], rows: int) -> Flags:
        """Say which rows a lenient `_encode` takes: those with no level that a design lacks."""
        codings = (item for own in self._designs() for item in own.factors().items())
        return known_levels(values, {name: coding.levels for name, coding in codings}, rows)

    @abstractmethod
    def _support(self, x: Any) -> Floats:
        """Return a column for each class, of which the largest wins, or one of means."""

    @abstractmethod
    def _describe(self) -> list[str]:
        """Return the paragraphs of the printout."""

    @property
    def _keeps_gaps(self) -> bool:
        """Whether a row with a missing predictor is fitted and predicted."""
        return self._options.get("na_action") == "pass"

    @property
    def _width(self) -> int:
        return len(self.classes) or 1

    @property
    def converged(self) -> bool:
        """Whether the fit reached an optimum. Only `nnet` may not."""
        return True

    @property
    def formula(self) -> str:
        return self._specification.formula

    @property
    def function(self) -> str:
        """The name of the function that fitted the model."""
        return self._specification.function

    @property
    def frame(self) -> ModelFrame:
        """The formula's variables, on the rows used.

        :meta private:
        """
        return self._table

    @property
    def nobs(self) -> int:
        """The number of rows, each counted as often as it occurs."""
        return len(self._frame)

    @cached_property
    def class_values(self) -> pd.Index:
        """The `classes` as the data hold them, and as `predict` gives them: True, not "TRUE"."""
        return outcome_values(self._table, self.classes)

    def _by_row(self, answer: Any) -> Any:
        """Keep one token's answer for each row of the table."""
        if self._frame is not self._table:
            answer = answer.iloc[self._cells.searchsorted(np.arange(len(self._table)))]
        return answer.set_axis(self._table.index)

    @property
    def outcome(self) -> str:
        """What is being predicted, in words."""
        name = self._frame.response_name
        return f"{name}, among {listing(self.classes)}" if self.classes else f"the mean of {name}"

    @property
    def counts(self) -> Floats:
        """The weight of each row under its class, with a column for each row of the data.

        :meta private:
        """
        counts = np.zeros((len(self.classes), len(self._table)))
        counts[self._y, self._cells] = self._table.weights[self._cells]
        return counts

    # Predictions

    def predict(self, newdata: Any = None, type: str = "class") -> Any:
        """Predict for new data, or for the rows that were fitted.

        Parameters
        ----------
        newdata
            A data frame. A level that the model has not seen is an error. A row with a missing
            predictor gets a missing prediction, except from trees and forests.
        type
            "class" (or "response") for the likeliest class or, if the response is a number, its
            mean; "probs" (or "prob") for each class's probability. Trees also have "node", `lda`
            has "scores", and `ndl` has "activations".
        """
        return self._predict(newdata, type)

    def predict_leniently(self, newdata: Any, type: str) -> Any:
        """Predict, and let pass the unseen levels that the model can do without.

        :meta private:
        """
        return self._predict(newdata, type, lenient=True)

    def _predict(self, newdata: Any, kind: str, lenient: bool = False) -> Any:
        kind = self._check_type(kind)
        if newdata is None:
            return self._by_row(self._answer(self._x, kind))
        scope, terms = (
            self._frame.scope(as_frame(newdata, "newdata", copy=False)),
            self._frame.formula.fixed,
        )
        names, index = predictor_names(self._frame.formula), scope.data.index
        values = {name: scope.variable(terms.variables[name]) for name in names}
        for name, value in values.items():
            check_magnitude(name, value, index)
        gaps = np.zeros(len(index), bool)
        for value in () if self._keeps_gaps else values.values():
            gaps |= is_missing(value)
        if len(index) and not gaps.any():
            return self._answer(self._encode(values, len(index), lenient), kind).set_axis(index)
        rows = np.flatnonzero(~gaps)
        x = self._encode({n: take(v, rows) for n, v in values.items()}, len(rows), lenient)
        answer = self._answer(x if len(rows) else self._x[:1], kind)[: len(rows)]
        return answer.set_axis(rows).reindex(range(len(index))).set_axis(index)

    def _check_type(self, kind: str) -> str:
        check_choice("type", kind, ("class", "probs", *self._types, "response", "prob"))
        kind = {"response": "class", "prob": "probs"}.get(kind, kind)
        if kind == "probs" and not self.classes:
            name = self._frame.response_name
            raise ArgumentError(
                f"{name} is a number, so there are no class probabilities. To predict classes, "
                f"write factor({name}) in the formula."
            )
        return kind

    def _answer(self, x: Any, kind: str) -> Any:
        if kind == "probs":
            return self._labelled(self._probabilities(x), kind)
        step = _CHUNK_CELLS // self._width
        chunks = (x[start : start + step] for start in range(0, x.shape[0], step))
        parts = [self._labelled(self._support(chunk), kind) for chunk in chunks]
        return pd.concat(parts, ignore_index=True)

    def _probabilities(self, x: Any) -> Floats:
        return self._support(x)

    def choices(self, support: Floats) -> Integers:
        """Return the code of the class to answer with, for each row of `support`.

        :meta private:
        """
        return support.argmax(axis=1)

    def _labelled(self, support: Floats, kind: str) -> Any:
        name = self._frame.response_name
        if not self.classes:
            return pd.Series(support[:, 0], name=name)
        if kind != "class":
            return pd.DataFrame(support, columns=list(self.classes), copy=False)
        codes = np.where(np.isnan(support[:, 0]), -1, self.choices(support))
        return pd.Series(pd.Categorical.from_codes(codes, self.class_values), name=name)

    def support_for(self, frame: ModelFrame, rows: Integers) -> Floats:
        """Score rows of the frame that this model is a refit of; NaN where a level is new.

        :meta private:
        """
        values = {name: take(value, rows) for name, value in frame.values.items()}
        known = np.flatnonzero(self._encodable(values, len(rows)))
        support = np.full((len(rows), self._width), np.nan)
        if len(known):
            values = {name: take(value, known) for name, value in values.items()}
            support[known] = self._support(self._encode(values, len(known), lenient=True))
        return support

    def partial_dependence(self, *columns: str, grid: Any = 20) -> PartialDependence:
        """Average the predictions over the data, with one or two columns set to each value.

        `grid` is the most values to take from a numeric column, or a dict that gives the values
        for some of the columns.

        References
        ----------
        Friedman (2001), Annals of Statistics 29(5), 1189-1232.
        """
        return partial_dependence(self, columns, grid)

    # Tables and printouts

    def _assessed(self) -> tuple[Floats, str]:
        """Return the predictions that the fit is judged by, and a note on them."""
        note = "These describe the rows that were fitted; cross_validate gives them for new ones."
        return self._support(self._x), note

    def measures(self) -> FitMeasures:
        """Return what `performance` does.

        :meta private:
        """
        from quantling.inference.scoring import choice_scores, number_scores

        support, note = self._assessed()
        known = ~np.isnan(support).any(axis=1)
        with np.errstate(all="ignore"):
            if self.classes:
                counts = self.counts[:, self._cells]
                counts = counts if self._takes_weights else np.sign(counts)
                found = choice_scores(counts[:, known], support[known].T)
                names = ["c_index", "dxy", "accuracy", "baseline"]
                names += ["brier"] if self.gives_probabilities else []
                values = {name: found[name] for name in names}
            else:
                values = number_scores(numbers(self._frame.response)[known], support[known, 0])
        return FitMeasures(
            f"Performance of {self.formula}", pd.DataFrame([values]), (note,), (), self.formula
        )

    def _performance(self, support: Floats, where: str) -> list[str]:
        """Describe how well `support` matches the response, leaving out its missing rows."""
        known = ~np.isnan(support[:, 0])
        y, support, weights = self._y[known], support[known], self._frame.weights[known]
        if not len(y):
            return []
        if not self.classes:
            mse = np.mean((y - support[:, 0]) ** 2)
            explained = 1 - mse / self._y.var()
            return [f"RMSE {where}: {format_number(math.sqrt(mse), 4)} (R-squared {explained:.3f})"]
        return accuracy_text(y, self.choices(support), weights, self.classes, where)

    def _designs(self) -> list[Design]:
        return []

    def _remarks(self) -> list[str]:
        gaps = {name: is_missing(value) for name, value in self._frame.values.items()}
        if not (kept := int(np.any(list(gaps.values()), axis=0).sum())):
            return []
        counts = listing(f"{name}: {own.sum():,}" for name, own in gaps.items() if own.any())
        return [f"Rows kept with missing predictors: {kept:,} ({counts})"]

    def __str__(self) -> str:
        given = {"weights": self._specification.weights, "subset": self._specification.subset}
        shown = "".join(
            f", {name} = {value if isinstance(value, str) else '<values>'}"
            for name, value in given.items()
            if value is not None
        )
        call = printing.wrapped(f"{self.function}(formula = {self.formula}{shown})")
        closing = notes(self._table, self._designs(), self.outcome, self._remarks(), self.doubts)
        return "\n\n".join([f"Call:\n{call}", *self._describe(), closing])

    def summary(self) -> Self:
        """Return the model, whose printout is complete."""
        return self

    def plot(self, ax: Any = None) -> Any:
        """Draw the partial dependence on each predictor, in a panel each."""
        return upward.plot.classifiers.dependences(self, ax)

    # New fits

    def update(self, formula: str | None = None, **changes: Any) -> Self:
        """Fit again with another formula, in which a dot is the old side, or other arguments."""
        for name in changes:
            check_choice("argument", name, [*self._options, "data", "subset", "weights"])
        specification, doubts = self._specification.updated(formula, changes)
        check_one_response(specification)
        model = type(self)(specification)
        model.doubts += tuple(doubts)
        return model._warned()

    def refit(self, *, rows: Any) -> Self:
        """Fit again to some positions among this model's rows, without warnings."""
        try:
            chosen = np.arange(len(self._table))[np.atleast_1d(rows)]
        except IndexError:
            last = len(self._table) - 1
            raise ArgumentError(f"`rows` must be positions from 0 to {last}.") from None
        if not len(chosen):
            raise ArgumentError("`rows` leaves no rows.")
        specification = self._specification.on_rows(self._table, chosen)
        return type(self)(specification, frame=on_rows(self._table, chosen))

    def recounted(self, counts: Floats) -> Self:
        """Fit again with a new count for each row, without warnings.

        :meta private:
        """
        table = without_empty_rows(replace(self._table, weights=counts))
        specification = self._specification.on_rows(self._table, counts > 0)
        specification = replace(specification, row_weights=table.weights)
        return type(self)(specification, frame=table)

    def _saved_state(self) -> dict[str, Any]:
        known = {name: getattr(self, name) for name in self._saved_properties}
        own = {"learned": self._learned, "doubts": self.doubts, "known": known}
        return saved(self._specification, self._table) | own

    @classmethod
    def _from_saved(cls, state: dict[str, Any]) -> Self:
        call, frame = restored(state, cls._read_frame)
        known = {name: state["known"][name] for name in cls._saved_properties}
        model = cls(call, state["learned"], frame, **known)
        model.doubts = state["doubts"]
        return model
