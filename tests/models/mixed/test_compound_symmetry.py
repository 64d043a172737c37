"""cs(), against the normal density with its whole covariance matrix, and against lme4."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

import quantling as ql

pytestmark = pytest.mark.filterwarnings("ignore:The fit is singular")


def ratings(seed, correlation):
    rng = np.random.default_rng(seed)
    s, f = np.arange(144) // 12, np.arange(144) % 3
    effects = rng.multivariate_normal(np.zeros(3), correlation + (1 - correlation) * np.eye(3), 12)
    y = 0.3 * f + (effects * [0.6, 1, 1.5])[s, f] + rng.normal(0, 0.7, 144)
    return pd.DataFrame({"y": y.round(3), "f": np.array([*"abc"])[f], "s": s})


def deviance(data, sds, correlation, sigma):
    """The design is balanced, so the means of the levels are the best fixed effects."""
    codes = np.arange(12) % 3
    own = (correlation + (1 - correlation) * np.eye(3)) * np.outer(sds, sds)
    residuals = (data.y - data.groupby("f").y.transform("mean")).to_numpy().reshape(12, 12)
    covariance = own[np.ix_(codes, codes)] + sigma**2 * np.eye(12)
    return -2 * stats.multivariate_normal(cov=covariance).logpdf(residuals).sum()


def least(data, correlations=(-0.5, 1)):
    bounds = [(0, 9)] * 3 + [correlations, (0.1, 9)]
    start = [1, 1, 1, np.mean(correlations), 1]
    return optimize.minimize(
        lambda x: deviance(data, x[:3], *x[3:]), start, bounds=bounds, tol=1e-13
    )


@pytest.mark.parametrize(("seed", "correlation"), [*enumerate([0.5, -0.3, 0, 1, -0.5])])
def test_the_optimum_is_that_of_the_dense_likelihood(seed, correlation):
    data = ratings(seed, correlation)
    model, wanted = ql.lmer("y ~ f + cs(0 + f | s)", data, reml=False), least(data)
    found = model.var_corr().sdcor
    assert model.glance().deviance.item() == pytest.approx(wanted.fun, abs=1e-5)
    np.testing.assert_allclose(found, wanted.x[[0, 1, 2, 3, 3, 3, 4]], atol=1e-3)
    assert model.glance().n_par.item() == 8
    assert model.is_singular == (not -0.4999 < wanted.x[3] < 0.9999)
    loaded = pickle.loads(pickle.dumps(model))
    np.testing.assert_allclose(loaded.ranef(True)["s"], model.ranef(True)["s"], atol=1e-5)


def test_the_correlation_s_profile_rises_by_the_critical_value():
    model = ql.lmer("y ~ f + cs(0 + f | s)", data := ratings(0, 0.5), reml=False)
    low, high = model.confint("cor_fb.fa|s", method="profile").iloc[0]
    rises = [least(data, (limit, limit)).fun - least(data).fun for limit in (low, high)]
    assert rises[0] == pytest.approx(3.8415, abs=0.01)
    assert high == 1
    assert rises[1] < 3.8415


def test_reml_is_lme4_s():
    model = ql.lmer("y ~ f + cs(f | s)", ratings(0, 0.5))
    assert model.glance().deviance.item() == pytest.approx(365.23508, abs=1e-4)
    np.testing.assert_allclose(model.tidy().std_error, [0.16813, 0.24419, 0.32956], 1e-3)
    assert ql.ranova(model).tidy().df[1] == 3
