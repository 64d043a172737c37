"""Small, unbalanced, singular designs from tests/benchmarks/optima.py, with lme4's deviances."""

import json
from pathlib import Path

import numpy as np
import pytest

import quantling as ql

DESIGNS = json.loads(Path(__file__).with_name("hard_designs.json").read_text("utf-8"))


@pytest.mark.parametrize("design", DESIGNS.values(), ids=DESIGNS)
def test_no_worse_than_lme4(design):
    is_logit = design["method"] == "logit"
    options = {"family": "binomial"} if is_logit else {"reml": design["method"] == "reml"}
    with pytest.warns(ql.QuantlingWarning, match="singular"):
        model = (ql.glmer if is_logit else ql.lmer)(design["formula"], design["data"], **options)
    assert model.converged
    assert design["lme4"] - 1 < -2 * model.glance().log_lik.item() < design["lme4"] + 1e-4


@pytest.mark.filterwarnings("ignore:The fit is singular")
@pytest.mark.parametrize("seed", range(12))
def test_nested_variances_are_those_of_the_anova_though_rows_are_nearly_exact(seed):
    rng = np.random.default_rng(seed)
    speaker = np.arange(8 * 5 * 6) // 6
    y = rng.normal(0, 0.5, 8)[speaker // 5] + rng.normal(size=40)[speaker]
    y += rng.normal(0, 10.0 ** -(1 + seed % 3), len(y))
    data = {"y": y, "speaker": speaker, "town": speaker // 5}
    means = y.reshape(8, 5, 6).mean(axis=2)
    between = means.mean(axis=1).var(ddof=1) - means.var(axis=1, ddof=1).mean() / 5
    table = ql.lmer("y ~ (1 | town) + (1 | speaker)", data).var_corr()
    assert table.vcov[table.grp == "town"].item() == pytest.approx(max(between, 0), abs=2e-4)
