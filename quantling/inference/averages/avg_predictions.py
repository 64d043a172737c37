"""`avg_predictions`, `avg_comparisons` and `avg_slopes`: averages over the data's own rows.

They follow Arel-Bundock, Greifer & Heiss (2024), Journal of Statistical Software 111(9).
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import pairwise
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from quantling.core.arguments import check_count, check_flag
from quantling.core.collation import sort_key
from quantling.core.errors import ArgumentError, check_choice, listing
from quantling.core.factors import Factor
from quantling.core.frames import as_frame, as_numbers
from quantling.core.numbers import Floats
from quantling.formula.evaluation import column_names
from quantling.formula.values import from_column, numbers
from quantling.inference.averages.averager import Averager, residual_sd
from quantling.inference.means.contrasts import label_of
from quantling.inference.means.estimates import Estimates, Names
from quantling.inference.means.quantities import Quantities, joined
from quantling.inference.means.reference_grid import ReferenceGrid, check_size
from quantling.inference.means.scales import Scale
from quantling.inference.protocols import AddsRandomPart, ModelLike, check_model
from quantling.inference.tokens import frequencies

Variables = Names | Mapping[str, Any] | None
_COMPARISONS = {
    "difference": ("identity", "differences"),
    "ratio": ("log", "ratios"),
    "lnratio": ("log", "log ratios"),
    "or": ("logit", "odds ratios"),
    "lnor": ("logit", "log odds ratios"),
}
_PAIRS = ("reference", "revreference", "sequential", "pairwise", "revpairwise")
_STEPS = ("sd", "2sd", "iqr", "minmax")


class Sample:
    """Rows to predict, divided into the groups within which they are averaged."""

    def __init__(
        self,
        averager: Averager,
        grid: ReferenceGrid,
        by: Names | None = None,
        newdata: Any = None,
        weights: Any = None,
        on_link: bool = False,
    ) -> None:
        from scipy.sparse import csr_array

        self.averager, self.grid, self.on_link = averager, grid, on_link
        frame, model, self.is_new = grid.linear.frame, averager.model, newdata is not None
        data = as_frame(newdata, "newdata") if self.is_new else frame.data.iloc[frame.rows]
        self.data = data = data.set_axis(column_names(data), axis="columns")
        if not self.is_new:  # so that text is coded only once
            known = grid.predictors.items()
            self.data = data.assign(
                **{n: p.observed for n, p in known if p.is_factor and not p.examples}
            )
        if isinstance(weights, str):
            weights = data[check_choice("wts", weights, data.columns.tolist())]
        elif weights is False or (weights is None and self.is_new):
            weights = np.ones(len(data))
        elif weights is None:
            has_choices = model.response.counts is not None
            weights = grid.linear.case_weights if has_choices else frequencies(model)
        weights = as_numbers(weights, "wts")
        if len(weights) != len(data) or not (weights >= 0).all() or not 0 < weights.sum() < np.inf:
            raise ArgumentError(
                f"`wts` needs a number from 0 up for each of the {len(data):,} rows."
            )
        names = [by] if isinstance(by, str) else list(dict.fromkeys(by or ()))
        keys = pd.DataFrame({name: self._key(name) for name in names}, index=range(len(data)))
        used = np.flatnonzero((weights > 0) & keys.notna().all(axis=1).to_numpy())
        if not len(used):
            raise ArgumentError(f"Every row lacks a value of {listing(names)}.")
        groups = keys.iloc[used].groupby(names, observed=True).ngroup() if names else 0 * used
        codes = np.asarray(groups, np.intp)
        self.labels = keys.iloc[used[np.unique(codes, return_index=True)[1]]].reset_index(drop=True)
        shares = weights[used] / np.bincount(codes, weights[used])[codes]
        self.shares = csr_array((shares, (codes, used)), (len(self.labels), len(data)))
        self.weights = weights

    def _key(self, name: str) -> Any:
        own = self.grid.predictors.get(name)
        if own and own.examples and not self.is_new:
            return own.observed
        column = self.data[check_choice("by", name, self.data.columns.tolist())]
        value = from_column(column)
        return value.to_pandas() if isinstance(value, Factor) else column.array

    def numbers(self, name: str) -> Floats:
        return numbers(
            from_column(self.data[check_choice("variables", name, self.data.columns.tolist())])
        )

    def predicted(self, changes: Mapping[str, Any], scaling: Floats | None = None) -> Quantities:
        """Average the predictions, with some predictors set to one value or to one for each row."""
        first, frame = np.zeros(len(self.data), np.intp), self.grid.linear.frame
        chosen = {name: x[first] if len(x) == 1 else x for name, x in changes.items()}
        data = self.data.assign(**self.grid.as_columns(chosen))
        scope, shares = frame.scope(data), self.shares if scaling is None else self.shares * scaling
        is_held = frame.offset_terms is None and not self.is_new
        offset = frame.offset if is_held else frame.offset_in(scope)
        average = self.averager.average_on_link if self.on_link else self.averager.average
        return average(data, offset, shares.tocsr())

    def estimates(
        self, kind: str, what: str, parts: list[tuple[dict[str, Any], Quantities]], level: float
    ) -> Estimates:
        """Label the averages of each part by its own labels, and then by the groups'."""
        averager, found = self.averager, joined([own for _, own in parts])
        first = pd.DataFrame([labels for labels, _ in parts], range(len(parts)))
        taken = {name: f"{name}_data" for name in first}
        outer, inner = np.divmod(np.arange(len(parts) * len(self.labels)), len(self.labels))
        sides = first.iloc[outer], self.labels.rename(columns=taken).iloc[inner]
        labels = averager.labelled(pd.concat([x.reset_index(drop=True) for x in sides], axis=1))
        scale, measure = averager.plain_scale, averager.measure
        notes = [f"The predictions were averaged over {np.count_nonzero(self.weights):,} rows."]
        is_transformed = averager.scale.link_name != "identity" and averager.model.family.is_linear
        if self.on_link:
            scale = (
                Scale("identity", "latent", response=scale.response)
                if averager.mode
                else averager.scale
            )
        elif is_transformed and not averager.noise:
            notes += ["A back-transformed prediction is a median.", "bias_adjust=True gives means."]
        name, levels, _ = averager.outcomes
        of = re.sub("^(The )?Probability ", "the probability ", measure).replace("The ", "the ", 1)
        of = f"the probabilities of {scale.response}" if levels else of
        estimates = Estimates(
            averager.model,
            kind,
            f"Average {what} {of}",
            labels,
            (name,) if name else (),
            found.values,
            found.slopes,
            scale,
            not self.on_link,
            level,
            notes=(*notes, *averager.notes(not self.on_link)),
            covariance=averager.covariance,
            draws=found.draws,
            random=averager.random,
            measure=measure,
        )
        # As in marginaleffects, the order is by term, outcome, group and then contrast.
        count, rows = len(levels) or 1, np.arange(len(labels))
        terms = pd.factorize(first["term"])[0] if kind == "contrasts" else np.arange(len(parts))
        keys = inner[rows // count], rows % count, terms[outer[rows // count]]
        return estimates.only(np.lexsort(keys if kind == "contrasts" else keys[1:2]))


def _sample(function: str, given: dict[str, Any]) -> Sample:
    model = check_model(given["model"], function).using(given["ddf"])
    on_link = check_choice("type", given["type"], ("response", "link")) == "link"
    component, mode, random = given["component"], given["mode"], given["random"]
    if on_link and (linear := model.linear_map()).outcomes:
        if not linear.thresholds:
            raise ArgumentError(
                'For the log odds of a multinomial, use emmeans with mode="latent".'
            )
        mode = "latent"
    if mode == "linear.predictor" or (mode == "latent" and not model.linear_map().thresholds):
        raise ArgumentError(f'For mode="{mode}", use emmeans.')
    on_link |= mode == "latent"
    if random is None:
        has_own = isinstance(model, AddsRandomPart) and component in (None, "cond", "response")
        random = "sample" if has_own and given["newdata"] is None else "typical"
    is_adjusted = check_flag("bias_adjust", given["bias_adjust"])
    noise = residual_sd(model, "bias_adjust") ** 2 if is_adjusted else 0.0
    component = component or ("cond" if on_link else None)
    averager = Averager(model, component, random, mode, given["tran"], noise)
    if given["ndraws"] is not None:
        if not averager.posterior:
            raise ArgumentError("`ndraws` is for a fit by brm.")
        averager.posterior.use(check_count("ndraws", given["ndraws"]))
    grid = ReferenceGrid(averager.model, nesting=False, expected=averager.is_expected)
    return Sample(averager, grid, given["by"], given["newdata"], given["wts"], on_link)


def _variables(grid: ReferenceGrid, variables: Variables) -> dict[str, Any]:
    if variables is None:
        used = {name for names in grid.by_term.values() for name in names}
        variables = sorted(used, key=sort_key)
    if not isinstance(variables, Mapping):
        variables = dict.fromkeys([variables] if isinstance(variables, str) else variables)
    if not variables:
        raise ArgumentError("There is no predictor to vary.")
    return {grid.check(name): how for name, how in variables.items()}


def avg_predictions(
    model: ModelLike,
    variables: Variables = None,
    by: Names | None = None,
    *,
    random: str | None = None,
    type: str = "response",
    tran: str | None = None,
    bias_adjust: bool = False,
    mode: str | None = None,
    component: str | None = None,
    newdata: Any = None,
    wts: Any = None,
    conf_level: float = 0.95,
    ddf: str | None = None,
    ndraws: int | None = None,
) -> Estimates:
    """Predict every row on the scale of the response, and average the predictions.

    The result has `.pairs()`, `.contrast()` and `.test()`, which stay on that scale.

    Parameters
    ----------
    variables
        Predictors to set, in all the rows, to each of their levels in turn. A dict gives values.
    by
        Columns of the data, within whose groups the rows are averaged.
    random
        For a mixed model. "sample", the default, keeps each row's estimated random effects.
        "typical", the default for `newdata`, sets them to zero. "population" averages over their
        distribution, and allows for the uncertainty of their variances.
    type
        "response" undoes the link, or a transformation such as log(RT). "link" does not.
    bias_adjust
        Whether to undo a transformation by the mean over the residuals, and not by the median.
    tran, mode, component, ddf
        As for `emmeans`. The default is the expected response, with any extra zeros.
    newdata
        Other rows to average over.
    wts
        The rows' weights: a column, numbers, or False for equal ones. By default, tokens count.
    ndraws
        How many evenly spaced draws of a fit by `brm` to use on the scale of the response. The
        default is all or, for thousands of distinct rows, fewer, and the result says so.

    References
    ----------
    Arel-Bundock, Greifer & Heiss (2024), Journal of Statistical Software 111(9).

    Examples
    --------
    >>> import quantling as ql
    >>> m = ql.lmer("log(rt) ~ stimulus + (1 | id)", ql.data("fhch2010"))
    >>> ql.avg_predictions(m, by="stimulus").tidy().estimate.round(2).tolist()
    [0.87, 1.04]
    """
    varied = [variables] if isinstance(variables, str) else list(variables or ())
    groups = [name for name in ([by] if isinstance(by, str) else by or ()) if name not in varied]
    sample = _sample("avg_predictions", locals() | {"by": groups})
    grid, chosen = sample.grid, {} if variables is None else _variables(sample.grid, variables)
    for name, values in chosen.items():
        if values is None and not grid.predictors[name].is_discrete:  # Tukey's five numbers
            values = np.unique(np.nanquantile(sample.numbers(name), np.linspace(0, 1, 5)))
        if values is not None:
            grid.set(name, values)
    cells = grid.combinations(list(chosen)[::-1])[list(chosen)]
    check_size(len(cells) * len(sample.labels), list(chosen))
    parts = [
        (row, sample.predicted({name: cells[name].array[[k]] for name in chosen}))
        for k, row in enumerate(cells.to_dict("records") if chosen else [{}])
    ]
    found = sample.estimates("predictions", "predictions of", parts, conf_level)  # type: ignore[arg-type]
    return replace(found, labels=found.labels.astype(dict(cells.dtypes)))


def _distinct(values: Any) -> Any:
    """Name values by as few digits as tell them apart."""
    names = ([label_of(value, digits) for value in values] for digits in (4, 8, 16))
    return next((own for own in names if len(set(own)) == len(own)), list(map(label_of, values)))


def _changes(sample: Sample, name: str, how: Any) -> Iterator[tuple[str, str, Any, Any]]:
    """Yield the names of the two sides of each comparison, and their values, the higher first."""
    own = sample.grid.predictors[name]
    is_pair = pd.api.types.is_list_like(how)
    if is_pair and len(how) != 2:
        raise ArgumentError(f"`variables` needs two values of {name} to compare, not {len(how)}.")
    if is_pair or (own.is_discrete and (how is None or how in _PAIRS or own.is_factor)):
        if is_pair:
            sample.grid.set(name, list(how))
        values = sample.grid.predictors[name].values
        way = check_choice("variables", "reference" if is_pair or how is None else how, _PAIRS)
        places, names = range(len(values)), _distinct(values)
        pairs = {"reference": ((0, k) for k in places[1:]), "sequential": pairwise(places)}
        for low, high in pairs.get(
            way.removeprefix("rev"), ((a, b) for b in places for a in range(b))
        ):
            low, high = (high, low) if way.startswith("rev") else (low, high)
            yield names[high], names[low], values[[high]], values[[low]]
        return
    x = sample.numbers(name)
    if how is None or (isinstance(how, Real) and how):
        yield f"{name} + {how or 1:g}", name, x + (how or 1), x
        return
    known = x.repeat(sample.weights.astype(np.intp)) if (sample.weights % 1 == 0).all() else x
    mean, sd = np.nanmean(known), np.nanstd(known, ddof=1)
    ends = {"sd": mean + sd * np.array([-0.5, 0.5]), "2sd": mean + sd * np.array([-1, 1])}
    ends |= {"iqr": np.nanquantile(known, [0.25, 0.75]), "minmax": np.nanquantile(known, [0, 1])}
    both = ends[check_choice("variables", how, _STEPS)]
    yield *_distinct(both[::-1]), both[1:], both[:1]


def _compared(
    sample: Sample, name: str, how: Any, scale: Scale
) -> Iterator[tuple[dict[str, Any], Quantities]]:
    seen: dict[str, Quantities] = {}
    for *names, high, low in _changes(sample, name, how):
        for key, values in zip(names, (high, low), strict=True):
            if key not in seen:
                seen[key] = sample.predicted({name: values}).onto(scale)
        both = joined([seen[key] for key in names])
        is_step = names[1] == name and len(low) > 1
        joint = " - " if scale.link_name == "identity" else " / "
        text = names[0].removeprefix(name).replace(" ", "") if is_step else joint.join(names)
        yield {"term": name, "contrast": text.replace("+-", "-")}, _first_less_second(both)


def _first_less_second(both: Quantities) -> Quantities:
    return both.changed(lambda part: np.subtract(*np.split(part, 2)))


def avg_comparisons(
    model: ModelLike,
    variables: Variables = None,
    by: Names | None = None,
    *,
    comparison: str = "difference",
    random: str | None = None,
    type: str = "response",
    tran: str | None = None,
    bias_adjust: bool = False,
    mode: str | None = None,
    component: str | None = None,
    newdata: Any = None,
    wts: Any = None,
    conf_level: float = 0.95,
    ddf: str | None = None,
    ndraws: int | None = None,
) -> Estimates:
    """Change a predictor in every row, and give the average change in the response.

    That is an effect in milliseconds or in probability. The other arguments are those of
    `avg_predictions`.

    Parameters
    ----------
    variables
        The default is all. Each level of a factor is compared with the first, and a number rises
        by 1. A dict may give a factor "pairwise", "sequential" or two levels, and a number a step,
        two values, "sd", "2sd", "iqr" or "minmax".
    comparison
        "difference", or the "ratio" or odds ratio ("or") of the averages, or its log: "lnratio"
        or "lnor".

    References
    ----------
    Arel-Bundock, Greifer & Heiss (2024), Journal of Statistical Software 111(9).

    Examples
    --------
    >>> import quantling as ql
    >>> m = ql.lmer("log(rt) ~ stimulus + (1 | id)", ql.data("fhch2010"))
    >>> ql.avg_comparisons(m).tidy()[["contrast", "estimate"]].round(2).values.tolist()
    [['nonword - word', 0.16]]
    """
    sample = _sample("avg_comparisons", locals())
    link, what = _COMPARISONS[check_choice("comparison", comparison, _COMPARISONS)]
    if link != "identity" and (
        sample.on_link or (link == "logit" and not sample.averager.is_share)
    ):
        raise ArgumentError(f"These predictions have no {what}.")
    chosen, scale = _variables(sample.grid, variables).items(), Scale(link)
    parts = [part for name, how in chosen for part in _compared(sample, name, how, scale)]
    found = sample.estimates(
        "contrasts", f"{what} {'in' if link == 'identity' else 'of'}", parts, conf_level
    )
    if ratios := replace(scale, response=found.scale.response).for_differences():
        return replace(found, scale=ratios, on_response=not comparison.startswith("ln"))
    return found


def _slope(sample: Sample, name: str) -> Quantities:
    """Take central differences, by a step that is small beside each value too, as logs need."""
    x = sample.numbers(name)
    spread = float(np.nanstd(sample.grid.predictors[name].observed)) or 1.0
    step = 1e-4 * np.where(np.abs(x) > 1e-6 * spread, np.minimum(np.abs(x), spread), spread)
    ends = [sample.predicted({name: x + side * step}, 0.5 / step) for side in (1, -1)]
    return _first_less_second(joined(ends))


def avg_slopes(
    model: ModelLike,
    variables: Names | None = None,
    by: Names | None = None,
    *,
    random: str | None = None,
    type: str = "response",
    tran: str | None = None,
    bias_adjust: bool = False,
    mode: str | None = None,
    component: str | None = None,
    newdata: Any = None,
    wts: Any = None,
    conf_level: float = 0.95,
    ddf: str | None = None,
    ndraws: int | None = None,
) -> Estimates:
    """Give the slope of the response in a numeric predictor, averaged over the rows.

    It is in the units of the data's column, whatever the formula does with it. A factor gets the
    differences of `avg_comparisons`. The other arguments are those of `avg_predictions`.

    References
    ----------
    Arel-Bundock, Greifer & Heiss (2024), Journal of Statistical Software 111(9).

    Examples
    --------
    >>> import quantling as ql
    >>> m = ql.lmer("log(Reaction) ~ Days + (Days | Subject)", ql.data("sleepstudy"))
    >>> ql.avg_slopes(m).tidy().estimate.round(1).item()
    10.4
    """
    sample, parts = _sample("avg_slopes", locals()), list[tuple[dict[str, Any], Quantities]]()
    for name, how in _variables(sample.grid, variables).items():
        if sample.grid.predictors[name].is_discrete:
            parts += _compared(sample, name, how, Scale("identity"))
        else:
            parts.append(({"term": name, "contrast": "dY/dX"}, _slope(sample, name)))
    return sample.estimates("contrasts", "slopes of", parts, conf_level)
