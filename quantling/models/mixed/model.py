"""The result of a fit with random terms: their effects and variances, and the verdict."""

from __future__ import annotations

import math
from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import combinations
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from scipy.linalg import block_diag

from quantling.core import printing
from quantling.core.errors import ArgumentError
from quantling.core.frames import as_frame
from quantling.core.numbers import ALPHA, Floats
from quantling.core.runtime.parallel import parallel_map
from quantling.formula.design import design
from quantling.formula.evaluation import Scope
from quantling.models.fitting.newton import solve
from quantling.models.mixed import prediction
from quantling.models.mixed.optimiser import Deviance, exact_hessian
from quantling.models.mixed.parameters import FactorLayout, Point
from quantling.models.mixed.printout import criteria_table, variance_table, verdict_table
from quantling.models.mixed.random_effects import EffectBlock, RandomEffects
from quantling.models.mixed.structure import RandomColumn, RandomStructure
from quantling.models.mixed.uncertainty.profile_intervals import (
    Target,
    profile_limits,
    variance_names,
    variance_targets,
)
from quantling.models.mixed.uncertainty.satterthwaite import standard_steps
from quantling.models.model import Included, Model
from quantling.models.protocols import CaseInfluence, Fit, RandomBlock, Simulator
from quantling.models.wald import choose, critical_value, interval_table


@dataclass(frozen=True, eq=False, repr=False)
class MixedModel(Model):
    """A fitted mixed model. It has `converged` if no variance would gain from a change.

    Attributes
    ----------
    is_singular : bool
        Whether some combination of a term's effects has no variance.
    log_lik_error : float
        The standard error of the log-likelihood, which is estimated if crossed factors are large.
    """

    roots: tuple[Floats, ...]  # for each block, a matrix whose cross-product is its covariance
    modes: tuple[Floats, ...]  # for each block, with a row for each level
    is_singular: bool
    scale: float  # the standard deviation that the engine's factor L is relative to
    information: float  # about how much the rows tell, in those units
    optimum: tuple[Any, Any] | None = field(default=None, metadata={"saved": False})
    log_lik_error: float = 0.0

    _interval_methods: ClassVar[tuple[str, ...]] = ("wald", "profile")
    _settled: ClassVar[tuple[str, ...]] = ("_measures",)

    # The engine's state, for the questions that the estimates alone cannot answer

    @abstractmethod
    def _deviance_and_fixed(self) -> tuple[Any, Floats]:
        """Set up what the engine minimised, and return it with the optimum's fixed part."""

    @abstractmethod
    def _joint_deviance(self) -> tuple[Deviance[Any], Point]:
        """Return the deviance in all the parameters, with nothing profiled out, and its optimum."""

    @abstractmethod
    def _coordinates(self) -> tuple[Floats, Floats, float]:
        """Relate the joint deviance's `fixed` to the coefficients, and to the scale of L."""

    @abstractmethod
    def _extra_targets(self) -> dict[Target, float]:
        """Return the family's own parameters with their estimates."""

    @abstractmethod
    def _working(self) -> tuple[Floats, Floats]:
        """Return each row's weight in A, and its score."""

    @cached_property
    def _engine(self) -> tuple[Any, Any]:
        """The deviance and its state at the optimum. After loading, that takes one evaluation."""
        if self.optimum:
            return self.optimum
        with self._computing():
            deviance, fixed = self._deviance_and_fixed()
            point = FactorLayout(self._effects, self.information).point(fixed, self._factor)
            return deviance, deviance.evaluate(point, None, 1e-18)

    @property
    def _deviance(self) -> Any:
        return self._engine[0]

    @property
    def _state(self) -> Any:
        return self._engine[1]

    @property
    def _effects(self) -> RandomEffects:
        effects = self.description.main.random
        assert effects is not None
        return effects

    @cached_property
    def _factor(self) -> Floats:
        factor: Floats = np.zeros((self._effects.z.shape[1],) * 2)
        for block, root in zip(self._effects.blocks, self.roots, strict=True):
            factor[block.span, block.span] = np.linalg.solve(
                block.transform, root / block.unit(self.scale)
            )
        return factor

    # Random effects

    def _root(self, block: EffectBlock) -> Floats:
        return self.roots[self._effects.blocks.index(block)]

    def _modes(self, block: EffectBlock) -> Floats:
        return self.modes[self._effects.blocks.index(block)]

    def _conditional_sds(self, block: EffectBlock) -> Floats:
        group, within = self._effects.pattern.groups[block.group], self._effects.within(block)
        inverse = self._state.system.refined().level_blocks(block.group)[
            group.order, within, within
        ]
        factor = self._state.point.without_null().factor
        root = block.unit(self.scale) * block.transform @ factor[block.span, block.span]
        return np.sqrt(np.einsum("ab,jbc,ac->ja", root, inverse, root))

    def ranef(self, cond_sd: bool = False) -> dict[str, pd.DataFrame]:
        """Return each grouping factor's conditional modes, with a row for each level.

        `cond_sd` adds their conditional standard deviations, in columns that end in "_sd".
        """
        tables = {}
        for name in dict.fromkeys(block.group for block in self._effects.blocks):
            blocks = [block for block in self._effects.blocks if block.group == name]
            names = [column for block in blocks for column in block.names]
            parts = list(map(self._modes, blocks))
            if cond_sd:
                names += [f"{column}_sd" for column in names]
                parts += map(self._conditional_sds, blocks)
            levels = pd.Index(self._effects.groups[name].levels, name=name)
            tables[name] = pd.DataFrame(np.hstack(parts), index=levels, columns=names)
        return tables

    def coef(self) -> dict[str, pd.DataFrame]:
        """Return each level's own coefficients: the fixed effects plus its random effects."""
        parts = (self.part(p).fixef().add_prefix(f"{p}:") for p in self.estimate.family.parts)
        fixed, tables = pd.concat([self.fixef(), *parts]), self.ranef()
        for name, table in tables.items():
            blocks = [block for block in self._effects.blocks if block.group == name]
            if any(c.kind == "centred" for b in blocks for c in b.design.factors().values()):
                tables[name] = pd.concat(map(self._as_fixed, blocks), axis=1).set_axis(table.index)
        random_only = (n for table in tables.values() for n in table if n not in fixed.index)
        fixed = pd.concat([pd.Series(dict.fromkeys(random_only, 0.0), dtype=float), fixed])
        return {
            name: table.T.groupby(level=0).sum().T.reindex(columns=fixed.index, fill_value=0)
            + fixed
            for name, table in tables.items()
        }

    def _as_fixed(self, block: EffectBlock) -> pd.DataFrame:
        """Express the modes of a block's centred columns in the fixed effects' coding."""
        plain = design(block.term.columns, self._frame, self.description.call.contrasts)
        matrix = plain.matrix(self._frame.values, len(self._frame))
        change: Floats = np.linalg.lstsq(matrix, prediction.block_rows(block, self._frame, None))[
            0
        ].round(12)
        names = [f"{p}:{name}" for p in block.predictors for name in plain.names] or plain.names
        change = np.kron(np.eye(len(block.predictors) or 1), change)
        return pd.DataFrame(self._modes(block) @ change.T, columns=list(names))

    def _covariances(self) -> Iterator[tuple[str, list[str], Floats]]:
        for label, block in self._effects.labelled_blocks():
            root = self._root(block)
            yield label, block.names, root @ root.T

    def var_corr(self) -> pd.DataFrame:
        """Return the variances and covariances, with standard deviations and correlations.

        The columns are those of lme4's `as.data.frame(VarCorr(m))`.
        """
        return pd.DataFrame(self._variance_rows(), columns=["grp", "var1", "var2", "vcov", "sdcor"])

    def _variance_rows(self) -> list[tuple[str, str | None, str | None, float, float]]:
        rows: list[tuple[str, str | None, str | None, float, float]] = []
        for label, names, covariance in self._covariances():
            sds = np.sqrt(covariance.diagonal())
            rows += [(label, name, None, sd**2, sd) for name, sd in zip(names, sds, strict=True)]
            for a, b in combinations(range(len(names)), 2):
                correlation = covariance[a, b] / (sds[a] * sds[b] or np.nan)
                rows.append((label, names[a], names[b], covariance[a, b], correlation.clip(-1, 1)))
        if (residual := self._residual_variance) is not None:
            rows.append(("Residual", None, None, residual, residual**0.5))
        return rows

    @property
    def _residual_variance(self) -> float | None:
        return self.estimate.dispersion if self.estimate.family.has_dispersion else None

    def random_blocks(self) -> list[RandomBlock]:
        found = []
        for block in self._effects.blocks:
            columns = prediction.block_rows(block, self._frame, None)
            added = (prediction.loadings(columns, self._root(block)) ** 2).sum(axis=2).mean(axis=0)
            added *= not block.first  # the others add nothing to the formula's own predictor
            levels, part = (
                self._effects.groups[block.group],
                block.predictors[0] if block.first else "",
            )
            found.append(RandomBlock(block.group, levels, columns, added, part))
        return found

    def variance_components(self) -> dict[str, tuple[Floats, float]]:
        found, blocks = {}, list(zip(self.random_blocks(), self.roots, strict=True))
        for name in dict.fromkeys(block.group for block, _ in blocks):
            root = block_diag(*(root for block, root in blocks if block.group == name))
            added = sum(block.variances.mean() for block, _ in blocks if block.group == name)
            found[name] = root @ root.T, float(added)
        return found

    def random_structure(self) -> RandomStructure:
        """Return the formula's random terms, column by column."""
        return RandomStructure.of(self._frame.formula, self._effects)

    def column_variances(self) -> dict[RandomColumn, float]:
        """Return the mean variance that each of those columns adds to a row."""
        added: dict[tuple[Any, int], float] = {}
        for block, root in zip(self._effects.blocks, self.roots, strict=True):
            squares = (prediction.block_rows(block, self._frame, None) ** 2).mean(axis=0)
            variances = (root**2).sum(axis=1).reshape(-1, len(squares)).mean(axis=0) * squares
            added |= {(block.term, k): x for k, x in zip(block.columns, variances, strict=True)}
        columns = self.random_structure().columns
        return {c: sum(added.get((c.owner, k), 0.0) for k in c.places) for c in columns}

    @abstractmethod
    def log_lik_without_random(self) -> float:
        """Return the log-likelihood, of the same kind as the model's, without any random terms."""

    def variance_parameters(self) -> dict[str, float]:
        names = (name for block in self._effects.blocks for name in variance_names(block))
        own = {
            name: float(row[-1]) for name, row in zip(names, self._variance_rows(), strict=False)
        }
        return own | {target.name: value for target, value in self._extra_targets().items()}

    # Intervals

    def _targets(self) -> list[Target]:
        rows, scale, unit = self._coordinates()
        fixed = (Target(name, "fixed", row) for name, row in zip(self._names, rows, strict=True))
        return [*variance_targets(self._effects, scale, unit), *self._extra_targets(), *fixed]

    def confint(
        self, parm: str | list[str] | None = None, level: float = 0.95, method: str | None = None
    ) -> pd.DataFrame:
        """Return confidence intervals, for all parameters or for those named in `parm`.

        The default, "wald", is for the fixed effects, and uses their degrees of freedom.
        "profile" is from the ML likelihood, and covers the variance parameters too.
        """
        if str(method).lower() != "profile":
            return super().confint(parm, level, method)
        if self.reml:
            return self.refit(ml=True).confint(parm, level, method)
        names = [target.name for target in self._targets()]
        is_known = np.array([t.kind != "fixed" or t.row.any() for t in self._targets()])
        chosen, rise = choose(parm, names), float(critical_value(np.array(np.inf), level)) ** 2
        limits = parallel_map(partial(self._profile, rise=rise), chosen.tolist(), "Profiling")
        return interval_table(
            np.array(list(limits)), pd.Index(names)[chosen], level, is_known[chosen]
        )

    def _profile(self, position: int, rise: float) -> tuple[float, float]:
        with self._computing():
            return profile_limits(*self._joint_deviance(), self._targets()[position], rise)

    # Predictions

    def _beyond_fixed(self, scope: Scope | None, included: Included) -> Floats:
        super()._beyond_fixed(scope, included)
        count = len(self._frame if scope is None else scope.data)
        eta = np.zeros((len(self.description.predictors), count))
        for block in prediction.chosen_blocks(self._effects, included.re_form):
            group = self._effects.groups[block.group]
            codes = prediction.level_codes(block, group, scope, included.allow_new_levels)
            rows = prediction.block_rows(block, self._frame, scope)
            eta[block.owners] += prediction.effects_on(rows, self._modes(block), codes)
        return eta if self.description.is_stacked else eta[0]

    def _variances(self, rows: Floats, scope: Scope | None, included: Included) -> Floats:
        """With random effects, the variance is that given the variance parameters."""
        if not (blocks := prediction.chosen_blocks(self._effects, included.re_form)):
            return super()._variances(rows, scope, included)
        if self.description.is_stacked or self.description.correlation:
            raise ArgumentError('This model has intervals for the fixed effects: add re_form="~0".')
        system, weights = self._state.system, self._working()[0] / self._weights_unit
        wanted = self._spherical(blocks, scope, included.allow_new_levels)
        # The effects are estimated from the residuals, so they move against the coefficients.
        moves = system.solve(system.columns.rmatvec(self._basis.q.T * weights))
        found = super()._variances(rows - wanted @ moves.T, scope, included)
        firsts, kinds = prediction.distinct(wanted)
        pieces = np.array_split(firsts, 1 + len(firsts) * wanted.shape[1] // 4_000_000)
        dense = (wanted[piece].toarray() for piece in pieces)
        return found + np.concatenate([(system.solve(z) * z).sum(axis=1) for z in dense])[kinds]

    @property
    def _weights_unit(self) -> float:
        """The residual standard deviation, if the weights in A leave it out."""
        return 1.0

    def _spherical(self, blocks: Any, scope: Scope | None, allow_new_levels: bool) -> Any:
        """Return the sparse matrix that takes the spherical effects to the linear predictor."""
        from scipy.sparse import csr_array

        pattern, factor, parts = self._effects.pattern, self._state.point.without_null().factor, []
        for block in blocks:
            group = pattern.groups[block.group]
            codes = prediction.level_codes(
                block, self._effects.groups[block.group], scope, allow_new_levels
            )
            root = block.unit(self.scale) * block.transform @ factor[block.span, block.span]
            values = prediction.block_rows(block, self._frame, scope) @ root * (codes >= 0)[:, None]
            places = np.arange(pattern.size)[group.columns].reshape(group.shape)[group.order]
            places = places[codes.clip(0), self._effects.within(block)]
            at = np.indices(values.shape)[0].ravel(), places.ravel()
            parts.append(csr_array((np.nan_to_num(values).ravel(), at), (len(codes), pattern.size)))
        return sum(parts[1:], parts[0])

    def random_part(self, data: Any) -> Floats:
        """Return what the estimated random effects add to the linear predictors of some rows."""
        scope = self._frame.scope(as_frame(data, copy=False))
        added = self._beyond_fixed(scope, Included(allow_new_levels=True))
        return added[0] if self.estimate.family.parts else added.T

    @cached_property
    def _hessian(self) -> tuple[Floats, Any]:
        """The deviance's, with a mark for each coordinate that it has."""
        with self._computing():
            return exact_hessian(self._deviance, self._state)[::2]

    @cached_property
    def _variance_errors(self) -> tuple[Floats, Floats]:
        """Changes of Σ by one standard error, and the coefficients' covariance with each."""
        deviance, state = self._deviance, self._state
        point, count = state.point, len(state.point.fixed)
        with self._computing():
            hessian, is_free = self._hessian
            changes = point.derivatives(deviance.gradient(state))[2][is_free[count:]]
        axes, sizes = np.linalg.qr((steps := standard_steps(hessian))[:, count:])
        changes = point.factor @ np.tensordot(sizes, changes, 1) @ point.factor.T
        return changes, self._coordinates()[0][:, :count] @ steps[:, :count].T @ axes

    def random_spread(self, data: Any) -> tuple[Floats, Floats, Floats]:
        scope, (changes, shared) = (
            self._frame.scope(as_frame(data, copy=False)),
            self._variance_errors,
        )
        count = len(self.description.predictors)
        total = np.zeros((1 + len(changes), len(scope.data), count, count))
        for block, root in zip(self._effects.blocks, self.roots, strict=True):
            rows, into = prediction.block_rows(block, self._frame, scope), block.transform
            own = block.unit(self.scale) ** 2 * into @ changes[:, block.span, block.span] @ into.T
            shape = (len(root) // rows.shape[1], rows.shape[1])
            own = np.concatenate([[root @ root.T], own]).reshape(-1, *shape, *shape)
            added = np.einsum("ia,mpaqb,ib->mipq", rows, own, rows, optimize=True)
            total[..., block.owners, block.owners] += added
        return total[0], total[1:], shared

    def _random_draws(self, rows: Self, re_form: str | None) -> Simulator:
        kept = prediction.chosen_blocks(self._effects, re_form)
        redrawn = [
            (
                block.owners,
                rows._effects.groups[block.group],
                prediction.loadings(prediction.block_rows(block, rows._frame, None), root),
            )
            for block, root in zip(self._effects.blocks, self.roots, strict=True)
            if block not in kept
        ]
        return partial(
            prediction.draw_effects, rows._beyond_fixed(None, Included(re_form)), redrawn
        )

    # Influence

    @cached_property
    def _projection(self) -> tuple[Floats, Floats]:
        """Each row's leverage, and the change in the solution for a unit of its score."""
        if self.estimate.family.is_categorical or self.description.is_stacked:
            raise ArgumentError(
                'This model measures influence by group: pass one, such as "Subject".'
            )
        system, x, weight = self._state.system.refined(), self._basis.q, self._working()[0]
        if self.description.correlation:
            x = self.description.correlation.whiten(x)
        with self._computing():
            left = x - system.columns.times(system.solve(system.columns.rmatvec(x.T * weight))).T
            solved = solve((x.T * weight) @ left, left.T).T
        return weight * (system.leverage() + np.einsum("ij,ij->i", solved, left)), solved

    def _hat(self) -> Floats:
        return self._projection[0].copy()

    def case_influence(self) -> CaseInfluence:
        hat, solved = self._projection
        changes = solved @ self._transform.T * (self._working()[1] / (1 - hat))[:, None]
        return CaseInfluence(hat.copy(), changes, np.ones(len(hat)))

    def _diagnostics(self) -> dict[str, Any]:
        fixed = self.predict(type="response", re_form="~0").to_numpy()
        if self.description.is_stacked:
            return {"fixed": fixed}
        found = self._influence
        # As in lme4, Cook's distance is for the fixed effects, and so is divided by their number.
        with np.errstate(all="ignore"):
            cooks = found.cooks_d * self._hat().sum() / self._basis.rank
        return {"fixed": fixed, "hat": found.hat, "cooks_d": cooks}

    @property
    def _df_of_residuals(self) -> None:
        """`df_residual` leaves out what the random effects take from the residuals."""

    # Tables and printouts

    def _mixed_criteria(self, log_lik: float) -> dict[str, float]:
        variances = sum(block.parameter_count for block in self._effects.blocks)
        found = self._criteria(log_lik, len(self.estimate.solution) + variances)
        return found | {"df_residual": self.nobs - found["n_par"]}

    @property
    def df_residual(self) -> float:
        return self._measures["df_residual"]

    def _fit(self) -> Fit:
        measures, rank = self._measures, self._rank
        return Fit(measures["log_lik"], measures["deviance"], rank, self.converged)

    def _other_verdicts(self) -> list[str]:
        """Give the calibrated tests of the coefficients that they judge otherwise than z does."""
        if not self.converged or (calibrated := self.calibrated()) is self:
            return []
        own, other = self.tidy(), calibrated.tidy()
        differs = (own["p_value"] < ALPHA) & (other["p_value"] >= ALPHA)
        differs &= np.arange(len(own)) >= self.description.thresholds
        return [verdict_table(own[differs], other[differs])] if differs.any() else []

    def _paragraphs(self, title: str, fit: str | None, in_full: bool) -> list[str]:
        groups = dict.fromkeys(block.group for block in self._effects.blocks)
        sizes = "; ".join(f"{name}, {len(self._effects.groups[name].levels)}" for name in groups)
        paragraphs = [
            "\n".join([title, f"Formula: {self.formula}", *self._row_arguments()]),
            fit or criteria_table(self._measures),
        ]
        if self.log_lik_error:
            paragraphs[-1] += (
                "\nThe crossed factors are large, so the log-likelihood is estimated. "
                f"Its standard error is {self.log_lik_error:.2g}."
            )
        if in_full and not self.estimate.family.is_categorical:
            pearson = self._residuals("pearson")[self.response.weights > 0]
            scaled = pearson / math.sqrt(self.estimate.dispersion)
            paragraphs.append(f"Scaled residuals:\n{printing.quartiles(scaled)}")
        return [
            *paragraphs,
            f"Random effects:\n{variance_table(self._covariances(), self._residual_variance)}\n"
            f"Number of obs: {self.nobs}, groups:  {sizes}",
            f"Fixed effects:\n{self._coefficient_table(in_full)}",
            *self._part_paragraphs(in_full),
            *(self._other_verdicts() if in_full else ()),
            f"Converged: {'yes' if self.converged else 'NO'}. "
            f"Singular: {'YES' if self.is_singular else 'no'}.",
        ]
