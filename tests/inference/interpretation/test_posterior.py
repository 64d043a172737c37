"""A Bayesian fit is summarised from its draws, which `posterior_epred` gives independently."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import special

import quantling as ql

pytestmark = pytest.mark.filterwarnings("ignore::quantling.QuantlingWarning")
RIGHT = "pos + x + (1 | s)"
FITS = {
    "gaussian": (f"y ~ {RIGHT}", "gaussian"),
    "bernoulli": (f"choice ~ {RIGHT}", "bernoulli"),
    "lognormal": (f"rt ~ {RIGHT}", "lognormal"),
    "ordinal": (f"ordered(cut(y, c(-99, -1, 0, 1, 99))) ~ {RIGHT}", "cumulative"),
    "nominal": (f"verb ~ {RIGHT}", "categorical"),
    "zeros": (f"I(count * (k > 2)) ~ {RIGHT}", "zero_inflated_poisson"),
}


def brm(formula, data, family):
    return ql.brm(formula, data, family, chains=2, iter=300, seed=1)


def check(result, draws):
    table = result.tidy()
    wanted = np.quantile(draws.reshape(len(draws), -1), [0.5, 0.025, 0.975], axis=0).T
    np.testing.assert_allclose(table[["estimate", "conf_low", "conf_high"]], wanted, 2e-3, 2e-4)
    assert "p_value" not in table


@pytest.mark.parametrize("name", FITS)
def test_averages_are_those_of_the_draws(trials, name):
    fit = brm(FITS[name][0], trials, FITS[name][1])

    def mean(re_form=None, **changes):
        return fit.posterior_epred(trials.assign(**changes), re_form=re_form).mean(axis=1)

    found = ql.avg_comparisons(fit, {"pos": ["N", "V"]})
    check(found, differences := mean(pos="V") - mean(pos="N"))
    np.testing.assert_allclose(found.tidy().post_prob, (differences > 0).mean(axis=0))
    check(ql.avg_predictions(fit, random="typical"), mean("~0"))
    check(ql.avg_slopes(fit, "x"), (mean(x=trials.x + 1e-4) - mean(x=trials.x - 1e-4)) / 2e-4)
    check(ql.effects(fit, "x", at={"x": 1, "pos": "V"}), mean("~0", x=1, pos="V"))
    for result in (
        found,
        ql.emmeans(fit, "pairwise ~ pos"),
        ql.emtrends(fit, "pos", "x"),
        ql.effects(fit, "pos", random="population"),
        ql.avg_predictions(fit, type="response" if name == "nominal" else "link"),
    ):
        assert np.isfinite(result.tidy().conf_low).all()
        assert "credible interval" in " ".join(str(result).split())
        assert pickle.loads(pickle.dumps(result)).tidy().equals(result.tidy())
        assert ql.report(result).results


def test_contrasts_and_the_population_follow_the_draws(trials):
    fit = brm("choice ~ mode + (1 | s)", trials, "bernoulli")
    a, b, sd = fit.draws()[["b_Intercept", "b_modewritten", "sd_s__Intercept"]].to_numpy().T
    means = ql.emmeans(fit, "mode", type="response")
    check(means.pairs(), np.exp(-b))
    check(means.regrid().pairs(), special.expit(a) - special.expit(a + b))
    assert means.pairs().test(delta=0.7).tidy().post_prob.item() == np.mean(np.abs(b) < 0.7)
    normal = special.ndtri(np.arange(0.5, 2000) / 2000)[:, None]
    wanted = np.transpose([special.expit(eta + sd * normal).mean(axis=0) for eta in (a, a + b)])
    check(ql.emmeans(fit, "mode", random="population"), wanted)
    check(ql.avg_comparisons(fit, random="population"), np.diff(wanted))


def test_a_logged_response_comes_back_by_draw(trials):
    fit = brm("log(rt) ~ mode + (1 | s)", trials, "gaussian")
    wanted = np.exp(fit.posterior_linpred(pd.DataFrame({"mode": ["spoken"]}), re_form="~0"))
    check(ql.avg_predictions(fit, {"mode": "spoken"}, random="typical"), wanted)
    with pytest.raises(ql.ArgumentError, match="no joint tests"):
        ql.joint_tests(fit)


@pytest.mark.parametrize("largest", [0, 12])
@pytest.mark.parametrize(("family", "back"), [("bernoulli", special.expit), ("poisson", np.exp)])
def test_the_population_s_average_over_many_rows(trials, family, back, largest):
    formula = f"{'choice' if family == 'bernoulli' else 'count'} ~ x + offset(o) + (1 | s)"
    fit = brm(formula, trials.assign(o=0.0), family)
    a, b, sd = fit.draws()[["b_Intercept", "b_x", "sd_s__Intercept"]].to_numpy().T
    x, o = np.random.default_rng(1).normal(size=(1500, 1)), np.zeros((1500, 1))
    o[1] = largest  # under a log link, this row may outweigh all others
    nodes, weights = np.polynomial.hermite_e.hermegauss(15)
    each = [back(a + b * x + o + sd * node).mean(axis=0) for node in nodes]
    wanted = weights @ each / weights.sum()
    rows = {"x": x.ravel(), "o": o.ravel()}
    found = ql.avg_predictions(fit, newdata=rows, random="population")
    assert np.median(np.abs(found.draws[0] - wanted)) < 0.03 * wanted.std()


def test_fewer_draws_are_evenly_spaced_and_declared(trials):
    fit = brm(f"choice ~ {RIGHT}", trials, "bernoulli")
    found = ql.avg_predictions(fit, ndraws=50)
    check(found, fit.posterior_epred(ndraws=50).mean(axis=1))
    assert "50 of the 300 draws" in str(found)
    assert "of the 300 draws" not in str(ql.avg_predictions(fit))


def test_a_row_without_a_prediction_spoils_only_its_own_group(trials):
    fit = brm(f"choice ~ {RIGHT}", trials, "bernoulli")
    gappy = trials.assign(x=trials.x.where(trials.pos != "V"))
    whole, found = (ql.avg_predictions(fit, by="pos", newdata=d).tidy() for d in (trials, gappy))
    np.testing.assert_allclose(found.estimate, whole.estimate.where(whole.pos != "V"))
