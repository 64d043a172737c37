"""A Bayesian model: its description, and the draws from its posterior."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from quantling.core import upward
from quantling.core.errors import check_choice
from quantling.core.numbers import Floats
from quantling.models.bayes.effects import Group
from quantling.models.bayes.language.distributions import Distribution
from quantling.models.bayes.language.prior import prior_table
from quantling.models.bayes.observation import Observation
from quantling.models.bayes.result import printout
from quantling.models.bayes.result.draws import CHECKS, BayesianPart
from quantling.models.bayes.result.levels import LevelEffects
from quantling.models.bayes.result.prediction import Prediction
from quantling.models.bayes.result.predictions import Predictions
from quantling.models.coefficients import Coefficients
from quantling.models.engines import computing, fit_call, warned
from quantling.models.protocols import RandomBlock
from quantling.models.summary import Summary


@dataclass(frozen=True, eq=False, repr=False)
class BayesianModel(Predictions):
    """A model fitted by `brm`. Its estimates are posterior means, and its intervals are credible.

    Examples
    --------
    >>> import quantling as ql
    >>> fit = ql.brm("Reaction ~ Days + (Days | Subject)", ql.data("sleepstudy"), seed=1)
    >>> fit.draws().columns[:3].tolist()
    ['chain', 'b_Intercept', 'b_Days']
    """

    @property
    def verdict(self) -> str:
        """Whether the draws can be trusted, in a sentence. A program asks `converged`."""
        return printout.verdict(self)

    @cached_property
    def _measures(self) -> dict[str, float]:
        sample = self.sample
        with np.errstate(all="ignore"):
            worst = np.fmax.reduce(sample.checks[0]), *np.fmin.reduce(sample.checks[1:], axis=1)
        own = {"nobs": self.nobs, "n_draws": sample.transitions[..., 0].size}
        if "sigma" in self._values:
            own["sigma"] = float(self._values["sigma"].mean())
        divergent = int(sample.transitions[..., 3].sum())
        return own | dict(zip(CHECKS, worst, strict=True)) | {"n_divergent": divergent}

    def parameters(self) -> dict[str, float]:
        """Return the posterior mean of each population-level parameter."""
        return {name: float(own.mean()) for name, own in self._values.items()}

    @property
    def family_parameters(self) -> dict[str, float]:
        """The posterior means of those that have no formula."""
        return {name: float(self._values[name].mean()) for name in self.structure.constants}

    @property
    def other_links(self) -> dict[str, str]:
        """The links of the family's other parameters that have a formula."""
        known = self.structure.family.auxiliaries
        return {name: known[name].link for name in self.structure.formula.sides if name}

    def part(self, name: str) -> Coefficients:
        """Return the coefficients of another parameter's formula, such as "sigma"."""
        structure = self.structure
        known = {dpar: part for part, dpar in list(structure.dpars.items())[structure.mains :]}
        known |= {part: part for part in (*known.values(), *self.family.parts)}
        if check_choice("part", name, ("cond", *known)) == "cond":
            return self
        found = BayesianPart(self.description, self.estimate, self.sample, known[name])
        vars(found)["structure"] = structure
        return found

    def fixef(self, part: str = "cond") -> pd.Series:
        """Return the posterior means of the coefficients, or of those for another parameter."""
        return super().fixef() if part == "cond" else self.part(part).fixef()

    def tidy(
        self, conf_int: bool = False, conf_level: float = 0.95, exponentiate: bool = False
    ) -> pd.DataFrame:
        """Return a row for each coefficient, with a `component` if there are other formulas."""
        own = super().tidy(conf_int, conf_level, exponentiate)
        if not (others := [x.dpar for x in self.structure.predictors[self.structure.mains :]]):
            return own
        tables = {name: self.part(name).tidy(conf_int, conf_level, exponentiate) for name in others}
        whole = pd.concat({"cond": own} | tables, names=["component", None])
        return whole.reset_index(level=0).reset_index(drop=True)

    @cached_property
    def observation(self) -> Observation:
        """The response, with its family as brms names it.

        :meta private:
        """
        return Observation.of(self.description, self.structure.family)

    @property
    def warmup(self) -> int:
        """The number of transitions that each chain made before its draws."""
        return self.sample.warmup

    def plot(self, ax: Any = None, which: str | None = None, **options: Any) -> Any:
        """Draw each chain's "trace", the "intervals" or "densities" of parameters, or the "ranef".

        `variable` and `regex` choose parameters, as for `draws`. `level` is that of the intervals,
        `labels` renames parameters, and `size` is a width in inches.
        """
        return upward.plot.bayes.draws.draw(self, ax, which, **options)

    # The priors

    @property
    def is_prior_only(self) -> bool:
        """Whether the response was ignored, by sample_prior="only"."""
        return self.description.call.options["sample_prior"] == "only"

    @property
    def priors(self) -> dict[str, Distribution]:
        """Each parameter's prior, by the name of its draws. "cor_Subject" is for a whole group."""
        return dict(self.structure.priors)

    def prior_summary(self) -> pd.DataFrame:
        """Return the priors that were used, in the form of `get_prior`."""
        return prior_table(self.structure.given, self.structure.parameters)

    def unconstrained_draws(self) -> Floats:
        """Return the draws in coordinates that have no limits, by chain, draw and coordinate."""
        return self.sample.coordinates.copy()

    def log_posterior(self, coordinates: Floats) -> Floats:
        """Return the log of prior times likelihood, at rows like those of `unconstrained_draws`.

        It has all its constants and Jacobians, so it integrates to the marginal likelihood.
        """
        from quantling.models.bayes.sampling.guide import log_posterior

        with computing():
            return log_posterior(
                self.structure, self.sample.ranks, self.sample.settings, coordinates
            )

    # New fits

    def update(self, formula: str | None = None, **changes: Any) -> Self:
        """Fit again with another formula, in which a dot is the old side, or other arguments.

        New priors are added to the old ones, of which those that lose their parameters are dropped.
        """
        from quantling.models.bayes.brm import updated_call

        return warned(fit_call(*updated_call(self.structure, formula, changes)))

    def without(self, rows: Any) -> Self:
        """Draw again with some rows ignored. `log_lik` then says how well those are predicted.

        :meta private:
        """
        from quantling.models.bayes.engine import fit_bayesian

        old, is_kept = self.description, ~np.isin(np.arange(len(self._frame)), rows)
        frame = replace(old.frame, weights=old.frame.weights * is_kept)
        response = replace(old.response, weights=old.response.weights * is_kept)
        with computing():
            new = fit_bayesian(replace(old, frame=frame, response=response))
        return replace(self, estimate=new.estimate, sample=new.sample)

    # Printouts

    def summary(self, ddf: str | None = None) -> Summary:
        """Return the printout of brms."""
        return Summary(self.using(ddf))

    def _describe(self, in_full: bool) -> list[str]:
        return list(printout.paragraphs(self))


class BayesianMixedModel(BayesianModel):
    """A model by `brm` that has random terms."""

    is_singular = False  # a prior keeps the variances from their limits

    def _group_draws(self) -> dict[Group, Floats]:
        """Return the effects by draw, column and level."""
        flat, found = self._effects, {}
        start = 0
        for group in self.structure.groups:
            own = flat[:, start : (start := start + group.size * len(group.columns))]
            found[group] = own.reshape(len(flat), -1, group.size)
        return found

    def ranef(self, cond_sd: bool = False) -> dict[str, pd.DataFrame]:
        """Return each grouping factor's posterior mean effects, with a row for each level.

        `cond_sd` adds their posterior standard deviations, in columns that end in "_sd".
        """
        tables = {}
        for group, own in self._group_draws().items():
            names, parts = [column.name for column in group.columns], [own.mean(axis=0)]
            if cond_sd:
                names, parts = [*names, *(f"{x}_sd" for x in names)], [*parts, own.std(0, ddof=1)]
            levels = pd.Index(group.factor.levels, name=group.name)
            tables[group.name] = pd.DataFrame(np.vstack(parts).T, levels, names)
        return tables

    def var_corr(self) -> pd.DataFrame:
        """Return the posterior means of the variances, standard deviations and correlations.

        The columns are those of lme4's `as.data.frame(VarCorr(m))`.
        """
        rows: list[tuple[Any, ...]] = []
        for group in self.structure.groups:
            names, whole = [x.name for x in group.columns], group.covariance(self._values).mean(0)
            for k, name in enumerate(group.sd_names):
                rows.append((group.name, names[k], None, whole[k, k], self._values[name].mean()))
            for block in group.blocks:
                for (i, j), name in group.cor_names(block).items():
                    a, b = block[j], block[i]
                    rows.append(
                        (group.name, names[a], names[b], whole[a, b], self._values[name].mean())
                    )
        if (sigma := self._values.get("sigma")) is not None:
            rows.append(("Residual", None, None, np.mean(sigma**2), sigma.mean()))
        return pd.DataFrame(rows, columns=["grp", "var1", "var2", "vcov", "sdcor"])

    def level_effects(self, group: str) -> LevelEffects | None:
        """:meta private:"""
        is_known = any(own.name == group for own in self.structure.groups)
        return LevelEffects(self, group) if is_known else None

    def random_blocks(self) -> list[RandomBlock]:
        found, others = [], self.structure.family.auxiliaries
        for group in self.structure.groups:
            whole = group.covariance(self._values).mean(axis=0)
            columns = np.transpose([own.values(self._values, self._frame) for own in group.columns])
            for dpar in dict.fromkeys(group.dpars):
                is_own = np.array(group.dpars) == dpar
                z, covariance = columns[:, is_own], whole[is_own][:, is_own]
                added = (
                    (z @ covariance * z).sum(axis=1) * (dpar not in others) / self.structure.mains
                )
                found.append(
                    RandomBlock(group.name, group.factor, z, added, dpar * (dpar in others))
                )
        return found

    def variance_components(self) -> dict[str, tuple[Floats, float]]:
        blocks = self.random_blocks()
        return {
            group.name: (
                group.covariance(self._values).mean(axis=0),
                float(sum(own.variances.mean() for own in blocks if own.group == group.name)),
            )
            for group in self.structure.groups
        }

    def random_draws(self, data: pd.DataFrame, ndraws: int) -> tuple[Any, Floats]:
        """:meta private:"""
        own = Prediction(self, data, None, True, ndraws, 0)
        return own.random_maps().get(0, (np.zeros((len(data), 0)), np.zeros((0, own.count))))

    def random_part(self, data: pd.DataFrame) -> Floats:
        """:meta private:"""
        found = np.zeros((len(data), len(self.structure.predictors)))
        for k, (matrix, table) in Prediction(self, data, None, True, seed=0).random_maps().items():
            found[:, k] = matrix @ table.mean(axis=1)
        return found[:, 0] if self.structure.mains == 1 else found[:, : self.structure.mains]

    def spread_draws(self, data: pd.DataFrame) -> tuple[Floats, Floats]:
        """:meta private:"""
        scope, dpars = self._frame.scope(data), [own.dpar for own in self.structure.predictors]
        products, covariances = [], []
        for group in self.structure.groups:
            columns = np.transpose(
                [own.values(self._values, self._frame, scope) for own in group.columns]
            )
            z = columns[:, None] * (np.array(dpars)[:, None] == group.dpars)
            pairs = np.einsum("nak,nbl->abnkl", z, z)
            products.append(pairs.reshape(*pairs.shape[:3], -1))
            covariances.append(group.covariance(self._values).reshape(len(self._effects), -1))
        return np.concatenate(products, axis=-1), np.hstack(covariances).T
