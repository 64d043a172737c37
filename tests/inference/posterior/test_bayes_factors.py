import json
from pathlib import Path

import numpy as np
import pytest
from scipy import special

import quantling as ql
from quantling.inference.posterior import prior_sensitivity

BRMS = json.loads(Path(__file__).with_name("brms.json").read_text())


def test_marginal_likelihoods_match_brms(slopes, intercepts):
    expected = BRMS["log_ml"]
    assert ql.bridge_sampler(slopes, seed=1).log_ml == pytest.approx(expected["slopes"], abs=0.1)
    found = ql.bayes_factor(slopes, intercepts, seed=1)
    assert found.log_bf == pytest.approx(expected["slopes"] - expected["intercepts"], abs=0.12)
    assert found.bf == pytest.approx(np.exp(found.log_bf))


def test_the_marginal_likelihood_of_a_normal_model(conjugate):
    found = ql.bridge_sampler(conjugate.fit, seed=1)
    assert found.error < 0.02
    assert found.log_ml == pytest.approx(conjugate.log_marginal(), abs=4 * found.error + 1e-3)


def test_the_marginal_likelihood_of_a_coin():
    """The logistic prior is uniform in the chance."""
    fit = ql.brm(
        "y ~ 1", {"y": [1] * 9 + [0] * 3}, "bernoulli", {"Intercept": "logistic(0, 1)"}, seed=1
    )
    assert ql.bridge_sampler(fit, seed=1).log_ml == pytest.approx(special.betaln(10, 4), abs=0.01)
    exact = 0.5**12 / special.beta(10, 4)
    assert ql.hypothesis(fit, "Intercept = 0").evid_ratio.item() == pytest.approx(exact, rel=0.1)


def test_savage_dickey_within_the_draws_and_beyond_them(conjugate):
    found, whole = ql.bayesfactor_parameters(conjugate.fit), conjugate.log_marginal()
    exact = [whole - conjugate.log_marginal(x=0), whole - conjugate.log_marginal(z=0)]
    assert exact[1] > 20
    assert found.log_bf.tolist() == pytest.approx(exact, abs=0.12)


def test_sensitivity_follows_the_closed_form(conjugate):
    found = ql.prior_sensitivity(conjugate.fit, "x", [10, 0.1])
    exact = [conjugate.log_marginal(x=x) - conjugate.log_marginal(x=0) for x in (0.1, 10)]
    assert found.prior.tolist() == ["normal(0, 0.1)", "normal(0, 10)"]
    assert found.log_bf.tolist() == pytest.approx(exact, abs=0.12)
    assert found.plot().shape == (1, 2)
    assert "with the prior normal(0, 0.1)" in ql.report(found)


def test_weighted_draws_follow_the_closed_form_too(conjugate, monkeypatch):
    wanted = conjugate.fit.update(prior={"b_x": "normal(0, 0.7)"}).draws("b_x")["b_x"]
    monkeypatch.setattr(prior_sensitivity, "prior", lambda *_, **__: pytest.fail("It refits."))
    found = ql.prior_sensitivity(conjugate.fit, "x", [0.7, 3, 30])
    exact = [conjugate.log_marginal(x=x) - conjugate.log_marginal(x=0) for x in (0.7, 3, 30)]
    assert found.log_bf.tolist() == pytest.approx(exact, abs=0.12)
    assert found.estimate[0] == pytest.approx(wanted.mean(), abs=0.07 * wanted.std())
    assert found.conf_high[0] == pytest.approx(wanted.quantile(0.975), abs=0.2 * wanted.std())


def test_improper_priors_are_refused(conjugate):
    flat = ql.brm("y ~ x", conjugate.data, seed=1)
    for ask in (
        ql.bridge_sampler,
        ql.bayesfactor_parameters,
        lambda m: ql.bayes_factor(conjugate.fit, m),
    ):
        with pytest.raises(ql.ModelError, match="flat"):
            ask(flat)
    point = ql.hypothesis(flat, "x = 0")
    assert np.isnan(point.evid_ratio.item())
    assert "flat prior" in str(point)


def test_models_of_other_responses_are_refused(conjugate):
    other = ql.brm("x ~ 1", conjugate.data, seed=1)
    for compare in (ql.bayes_factor, ql.loo_compare):
        with pytest.raises(ql.ArgumentError, match="same response"):
            compare(conjugate.fit, other)
