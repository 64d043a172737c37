import numpy as np
import pandas as pd
import pytest

import quantling as ql


def study(seed, rows=400):
    """x is missing more often where y is high, so the complete rows understate its slope."""
    rng = np.random.default_rng(seed)
    x, kind = rng.normal(size=rows), rng.choice(["noun", "verb", "other"], rows)
    y = x + (kind == "verb") + rng.normal(size=rows)
    is_lost = rng.random(rows) < np.where(y > 0.3, 0.8, 0.05)
    return pd.DataFrame({"y": y, "x": np.where(is_lost, np.nan, x), "kind": kind})


@pytest.mark.parametrize("method", ["pmm", "norm"])
def test_imputation_removes_the_bias_of_complete_rows(method):
    rows = []
    for seed in range(25):
        copies = ql.mice(data := study(seed), 4, method=method, seed=seed)
        row = ql.pool(ql.lm("y ~ x + kind", copy) for copy in copies).tidy().iloc[1]
        rows.append(
            [*row[["estimate", "conf_low", "conf_high"]], ql.lm("y ~ x + kind", data).coef().x]
        )
    pooled, low, high, complete = np.transpose(rows)
    assert complete.mean() < 0.92
    assert pooled.mean() == pytest.approx(1, abs=0.04)
    assert ((low < 1) & (high > 1)).sum() >= 21


@pytest.mark.parametrize("dtype", [object, "category", "string"])
def test_a_chain_fills_numbers_and_factors_and_changes_nothing_else(dtype):
    data = study(1).astype({"kind": dtype}).assign(id=[f"t{k}" for k in range(400)])
    truth, data.index = data["kind"].to_numpy().copy(), np.arange(400) // 2
    data.iloc[::4, 2] = None
    before, copies = data.copy(), ql.mice(data, 3, maxit=2, seed=1)
    pd.testing.assert_frame_equal(data, before)
    for copy in copies:
        assert copy.notna().all(axis=None)
        assert (copy.to_numpy()[data.notna()] == data.to_numpy()[data.notna()]).all()
        assert set(copy.x) <= set(data.x)
    assert np.mean([copy.kind.to_numpy()[::4] == truth[::4] for copy in copies]) > 0.35
    assert copies.complete(1).equals(ql.mice(data, 3, maxit=2, seed=1, workers=1).complete(1))


@pytest.mark.parametrize("column", ["x", "is_high"])
def test_a_random_term_imputes_from_the_own_group(column):
    rng, group = np.random.default_rng(2), np.arange(300) // 15
    x = 3 * rng.normal(size=20)[group] + rng.normal(size=300)
    whole = pd.DataFrame({"x": x, "is_high": np.where(x > 0, "yes", "no"), "g": group.astype(str)})
    data = whole.assign(**{column: whole[column].mask(whole.index % 5 == 0)})
    for copy in ql.mice(data, 3, f"{column} ~ (1 | g)", seed=1):
        drawn, truth = copy[column][::5], whole[column][::5]
        assert (np.abs(drawn - truth) < 2.5 if column == "x" else drawn == truth).mean() > 0.7


def test_pooled_fits_are_reported():
    copies = ql.mice(study(1), 3, seed=1)
    pooled = ql.pool([ql.multinom("kind ~ x", copy) for copy in copies])
    assert "was fitted to 3 imputations" in ql.report(pooled).methods
    assert "The coefficient verb: x was" in ql.report(pooled).results


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda d: ql.mice(d.dropna()), "no missing values"),
        (lambda d: ql.mice(d, 2, "xx ~ y"), "Did you mean 'x'"),
        (lambda d: ql.mice(d, 2, "log(x) ~ y"), "column of its own"),
        (lambda d: ql.mice(d.assign(z=d.x), 2, "x ~ z"), "has gaps itself"),
        (lambda d: ql.mice(d.assign(z=np.nan)), "z has 0 different values"),
        (lambda d: ql.pool([ql.lm("y ~ x", d)]), "two fits"),
        (lambda d: ql.pool([ql.lm("y ~ x", d), ql.lm("y ~ kind", d)]), "other coefficients"),
    ],
)
def test_a_refusal_names_its_cause(call, cause):
    with pytest.raises(ql.QuantlingError, match=cause):
        call(study(1))


def test_rows_with_tied_predictions_all_serve_as_donors():
    group = np.arange(400) % 2
    y = group + np.random.default_rng(1).normal(size=400)
    copies = ql.mice({"g": group, "y": np.where(np.arange(400) < 160, np.nan, y)}, 10, seed=1)
    assert len(np.unique(copies.imp["y"])) > 200  # of 240


def test_fits_of_statsmodels_are_pooled_as_ours_are():
    from statsmodels.formula.api import ols

    copies = ql.mice(study(1), 3, seed=1)
    theirs = ql.pool(ols("y ~ x", copy).fit() for copy in copies).tidy().drop(columns="term")
    ours = ql.pool(ql.lm("y ~ x", copy) for copy in copies).tidy().drop(columns="term")
    pd.testing.assert_frame_equal(theirs, ours)
