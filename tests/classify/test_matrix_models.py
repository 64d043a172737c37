import numpy as np
import pytest
from scipy import optimize, special

import quantling as ql


def test_lda_matches_mass(trials, answers):
    expected = answers["lda"]
    prior = dict(zip(expected["classes"], (0.2, 0.5, 0.3), strict=True))
    fit = ql.lda("pos ~ x + log(freq) + mode", trials, prior=prior)
    assert fit.svd == pytest.approx(expected["svd"])
    assert fit.scaling.abs().to_numpy() == pytest.approx(np.array(expected["scaling"]))
    probabilities = fit.predict(trials[:3], "probs")[expected["classes"]]
    assert probabilities.to_numpy() == pytest.approx(np.array(expected["probs"]))


def test_lda_scores_have_unit_pooled_variance(trials):
    scores = ql.lda("verb ~ x + y + rt", trials).predict(type="scores")
    within = (scores - scores.groupby(trials["verb"]).transform("mean")).to_numpy()
    df = len(trials) - trials["verb"].nunique()
    assert within.T @ within / df == pytest.approx(np.eye(scores.shape[1]))


def test_lda_names_what_it_cannot_use(trials):
    with pytest.raises(ql.QuantlingError, match="copy does not vary within"):
        ql.lda("choice ~ x + copy", trials.assign(copy=0.1 * (trials["choice"] == "PP")))
    with pytest.warns(ql.QuantlingWarning, match="collinear"):
        twice = ql.lda("choice ~ x + I(2 * x)", trials)
    assert twice.svd == pytest.approx(ql.lda("choice ~ x", trials).svd)


@pytest.mark.parametrize(
    ("case", "formula", "options"),
    [
        ("radial", "choice ~ pos + x + freq", {}),
        ("linear", "mode ~ y + rt + k + pos", {"kernel": "linear", "cost": 3}),
    ],
)
def test_svm_matches_e1071(trials, answers, case, formula, options):
    assert ql.svm(formula, trials, **options).predict().tolist() == answers["svm"][case]


def test_svm_with_three_classes_differs_from_e1071_only_in_tied_votes(trials, answers):
    fit = ql.svm("pos ~ y + x + rt", trials, cost=10)
    is_clear = fit.support_for(fit.frame, np.arange(240)).round().max(axis=1) == 2
    assert is_clear.mean() > 0.9
    assert (fit.predict() == answers["svm"]["three"])[is_clear].all()


def test_svm_regression_matches_e1071(trials, answers):
    # libsvm stops within 0.001 of the optimum.
    expected = pytest.approx(answers["svm"]["number"], abs=2e-3)
    assert ql.svm("y ~ x + mode", trials).predict()[:8].tolist() == expected


@pytest.mark.parametrize(
    ("case", "formula"),
    [("two", "choice ~ x + pos"), ("three", "pos ~ x + y"), ("number", "y ~ x + mode")],
)
def test_nnet_reaches_the_optimum_of_r(trials, answers, case, formula):
    fits = [ql.nnet(formula, trials, size=1, decay=0.5, maxit=2000, seed=k) for k in range(6)]
    assert min(fit.value for fit in fits) == pytest.approx(answers["nnet"][case], rel=1e-5)


def test_nnet_reports_the_weights_behind_its_value(trials):
    fit = ql.nnet("choice ~ freq + x", trials, size=2, decay=0.1, maxit=999, seed=1)
    chosen = np.take_along_axis(
        fit.predict(type="probs").to_numpy(), fit.counts.argmax(0)[:, None], 1
    )
    assert fit.value == pytest.approx(
        -np.log(chosen).sum() + 0.1 * (fit.tidy()["weight"] ** 2).sum()
    )
    with pytest.warns(ql.QuantlingWarning, match="stopped after 2 iterations"):
        assert not fit.update(maxit=2).converged


def test_a_network_of_several_layers_stops_where_no_weight_can_gain():
    x, y = np.random.default_rng(1).normal(size=(2, 200))
    data = {"x": x, "y": y, "same": x * y > 0}
    fit = ql.nnet("same ~ x + y", data, size=[4, 3], decay=0.01, maxit=5000, seed=1)
    assert ql.performance(fit).accuracy > 0.95

    def criterion(weights):
        units = np.array([x, y])
        for own, count in zip(np.split(weights, [12, 27]), (4, 3, 1), strict=True):
            units = special.expit(own.reshape(count, -1) @ np.vstack([np.ones(200), units]))
        return 0.01 * weights @ weights - np.log(np.where(x * y > 0, units, 1 - units)).sum()

    weights = fit.tidy()["weight"].to_numpy()
    assert fit.value == pytest.approx(criterion(weights))
    assert optimize.minimize(criterion, weights).fun == pytest.approx(fit.value, abs=0.01)


@pytest.mark.parametrize("k", [1, 4, 60])
def test_knn_counts_all_ties_and_keeps_levels_equally_far_apart(trials, k):
    old, new = trials[:200], trials[200:]
    squares = sum(new[[name]].to_numpy() != old[name].to_numpy() for name in ("pos", "mode"))
    squares = squares + (new[["k"]].to_numpy() - old["k"].to_numpy()) ** 2
    is_near = squares <= np.sort(squares, axis=1)[:, [k - 1]]
    found = ql.knn("y ~ pos + mode + k", old, k=k).predict(new)
    assert found.to_numpy() == pytest.approx(is_near @ old["y"] / is_near.sum(axis=1))


@pytest.mark.parametrize(("unit", "origin"), [(1e-200, 0), (1, 1e9)])
def test_knn_does_not_depend_on_the_unit_or_the_origin(unit, origin):
    rng = np.random.default_rng(1)
    x = rng.integers(3, size=(80, 20))
    squares = ((x[:, None] - x) ** 2).sum(axis=2)
    is_near, y = squares <= np.sort(squares, axis=1)[:, [2]], rng.normal(size=80)
    data = {f"x{j}": origin + unit * column for j, column in enumerate(x.T)} | {"y": y}
    found = ql.knn("y ~ .", data, k=3).predict().to_numpy()
    assert found == pytest.approx(is_near @ y / is_near.sum(axis=1))
