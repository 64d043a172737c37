"""What a Bayesian model predicts, draw by draw and in summary."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from quantling.core.errors import ArgumentError, check_choice
from quantling.core.numbers import Floats
from quantling.core.runtime.parallel import Seed
from quantling.models.bayes.result.draws import Draws, summarised
from quantling.models.bayes.result.prediction import Prediction
from quantling.models.outcome_values import outcome_values


class Predictions(Draws):
    def posterior_linpred(
        self, newdata: Any = None, *, dpar: str | None = None, **options: Any
    ) -> Floats:
        """Return the linear predictor, with a row for each draw and a column for each row of data.

        Parameters
        ----------
        newdata : data frame
            By default, the rows that were fitted.
        dpar : str
            Another parameter that has a formula, such as "sigma".
        re_form, allow_new_levels
            As for `predict`.
        ndraws : int
            Use only so many draws, evenly spread.
        seed : int
            For the effects of new levels, and for responses.
        """
        known = [own.dpar or "mu" for own in self.structure.predictors]
        check_choice("dpar", dpar or "mu", dict.fromkeys(["mu", *known]))
        own = Prediction(self, newdata, **options)
        return own.of(partial(own.linear, dpar))

    def posterior_epred(
        self, newdata: Any = None, *, dpar: str | None = None, **options: Any
    ) -> Floats:
        """Return draws of the expected response, or of `dpar`, as for `posterior_linpred`.

        With `trials()` it is a number of successes. For several outcomes, a last axis runs through
        their probabilities.
        """
        own = Prediction(self, newdata, **options)
        if dpar is None:
            return own.of(own.expected)
        return own.of(
            partial(own.parameter, check_choice("dpar", dpar, self.structure.family.auxiliaries))
        )

    def posterior_predict(self, newdata: Any = None, **options: Any) -> Floats:
        """Draw new responses, as for `posterior_linpred`. Outcomes are numbered from 0."""
        own = Prediction(self, newdata, **options)
        return own.of(own.response)

    def expectation(
        self, data: Any, offset: Floats, re_form: str | None, ndraws: int
    ) -> Callable[[slice, Iterable[Floats]], Iterable[Floats]]:
        """:meta private:"""
        own = Prediction(self, data, re_form, True, ndraws, 0)
        own.adjust(offset)
        at, rows = own.predictor(), own.observed
        return lambda span, shift: map(np.transpose, rows.take(span).means(at(span, shift)))

    def log_lik(self, rows: Any = None, ndraws: int | None = None) -> Floats:
        """Return the log-likelihood of each draw and row. `rows` are positions, to save memory."""
        own = Prediction(self, ndraws=ndraws)
        if rows is not None:
            own.choose(rows)
        return own.of(own.log_likelihood)

    def fitted(self) -> Any:
        """Return each row's expected response, or each outcome's probability."""
        return self.predict(type="response")

    def residuals(self) -> Any:
        """Return the response less `fitted`."""
        own = self.response
        if self.family.is_categorical:
            return own.shares.T - self.fitted()
        return own.y * Prediction(self, ndraws=1).observed.trials - self.fitted()

    def predict(
        self,
        newdata: Any = None,
        type: str | None = None,
        *,
        re_form: str | None = None,
        allow_new_levels: bool = False,
        interval: str | None = None,
        level: float = 0.95,
        seed: Seed = None,
    ) -> Any:
        """Return posterior means for new data, or for the rows that were fitted.

        Parameters
        ----------
        newdata : data frame
            A row with a missing value gives NaN.
        type : str
            "link" (the default), "response" for the expected response, or another parameter of the
            family, such as "sigma". For several outcomes: the likeliest "class" (the default),
            their "probs", or "link".
        re_form : str
            The random terms to use: None for all, "~0" for none, or some, as "~(1 | Subject)".
        allow_new_levels : bool
            Whether an unseen level gets effects that are drawn from the levels' distribution.
        interval : str
            "confidence" for a credible interval, or "prediction" for that of a new observation.
        level : float
            The probability of the interval.

        Returns
        -------
        Series or DataFrame
            With an interval, the columns are estimate, std_error, conf_low and conf_high.
        """
        is_categorical, others = self.family.is_categorical, self.structure.family.auxiliaries
        if interval is not None:
            check_choice(
                "interval", interval, ("confidence", *["prediction"] * (not is_categorical))
            )
        type = type or (
            "class" if is_categorical else "response" if interval == "prediction" else "link"
        )
        type = "response" if is_categorical and type in ("prob", "probs") else type
        check_choice("type", type, ("link", "response", *["class"] * is_categorical, *others))
        if interval == "prediction" and type != "response" and self.family.link.name != "identity":
            raise ArgumentError('A prediction interval is for type="response".')
        own = Prediction(self, newdata, re_form, allow_new_levels, seed=seed)
        quantity = partial(own.linear, None) if type == "link" else own.expected
        quantity = partial(own.parameter, type) if type in others else quantity
        quantity = own.response if interval == "prediction" else quantity
        if interval is None or type == "class":
            found = own.of(lambda *given: quantity(*given).mean(axis=0, keepdims=True))
        else:
            found = own.of(lambda *given: np.array([*summarised(quantity(*given), level).values()]))
        return self._labelled(found, own.index, type)

    def _labelled(self, found: Floats, index: pd.Index, type: str) -> Any:
        outcomes = self.response.outcomes
        if type == "class":
            codes = np.where(np.isnan(found[0, :, 0]), -1, found[0].argmax(axis=1))
            levels = outcome_values(self._frame, outcomes)
            return pd.Series(
                pd.Categorical.from_codes(codes, levels, self.structure.is_ordinal), index
            )
        names = list(outcomes[-found.shape[2] :]) if found.ndim == 3 else []
        if len(found) == 1:
            return pd.DataFrame(found[0], index, names) if names else pd.Series(found[0], index)
        if names:
            index = pd.MultiIndex.from_product([index, names], names=[index.name, "outcome"])
        columns = ["estimate", "std_error", "conf_low", "conf_high"]
        return pd.DataFrame(found.reshape(4, -1).T, index, columns)
