"""A row for each token, a table with counts as weights, and cbind get the same answers."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from scipy import special

import quantling as ql

pytestmark = [
    pytest.mark.filterwarnings("ignore:The fit is singular"),
    pytest.mark.filterwarnings("ignore:.*refits failed"),
]

FIXED = "g + x"
# The function, the response of a token, the same from a row's counts, and the rest of the formula.
MODELS = {
    "logit": ("glm", "yes", "cbind(yes1, yes0)", FIXED, {"family": "binomial"}),
    "glmer": ("glmer", "yes", "cbind(yes1, yes0)", f"{FIXED} + (x | s)", {"family": "binomial"}),
    "gam": ("gam", "yes", "cbind(yes1, yes0)", "g + s(x, k = 4)", {"family": "binomial"}),
    "multinom": ("multinom", "form", "cbind(a, b, c)", FIXED, {}),
    "multinom_mixed": ("multinom", "form", "cbind(a, b, c)", f"{FIXED} + (1 | s)", {}),
    "clm": ("clm", "rating", None, FIXED, {}),
    "clmm": ("clmm", "rating", None, f"{FIXED} + (1 | s)", {}),
    "poisson": ("glm", "count", None, FIXED, {"family": "poisson"}),
    "glm_nb": ("glm_nb", "count", None, FIXED, {}),
    "glmer_poisson": ("glmer", "count", None, f"{FIXED} + (1 | s)", {"family": "poisson"}),
}


@pytest.fixture(scope="module")
def corpus():
    """1,200 tokens from 8 speakers, in cells of very unequal sizes."""
    rng, n = np.random.default_rng(5), 1200
    s, x = rng.choice(8, n, p=np.arange(1, 9) / 36), rng.choice(5, n, p=[0.5, 0.2, 0.1, 0.1, 0.1])
    g = rng.choice(3, n, p=[0.6, 0.3, 0.1])
    eta = 0.3 * x - 0.4 * g + rng.normal(size=8)[s] * 0.6 + rng.normal(size=8)[s] * 0.2 * x
    rating = np.digitize(eta + rng.logistic(size=n), [-0.5, 1])
    columns = {
        "yes": 1 * (rng.random(n) < special.expit(eta)),
        "rating": rating,
        "form": np.array(list("abc"))[rating],
        "count": rng.poisson(np.exp(eta / 2) * rng.gamma(3, 1 / 3, n)),
    }
    return pd.DataFrame(
        {"s": [f"s{k}" for k in s], "g": np.array(list("pqr"))[g], "x": x} | columns
    )


@pytest.fixture(scope="module", params=MODELS)
def layouts(request, corpus):
    """One model, fitted to the tokens and then to each way of counting them."""
    function, response, joined, right, options = MODELS[request.param]
    fit, cells = getattr(ql, function), ["s", "g", "x"]
    table = corpus.groupby([*cells, response]).size().rename("n").reset_index()
    found = {
        "tokens": fit(f"{response} ~ {right}", corpus, **options),
        "table": fit(f"{response} ~ {right}", table, weights="n", **options),
    }
    if joined:
        wide = table.pivot_table("n", cells, response, "sum", 0).reset_index()
        wide = wide.rename(columns={0: "yes0", 1: "yes1"})
        found["cbind"] = fit(f"{joined} ~ {right}", wide, **options)
    if response == "yes":
        share = f"I(yes1 / (yes0 + yes1)) ~ {right}"
        found["share"] = fit(share, wide, weights="yes0 + yes1", **options)
    return found


def compared(model):
    table = ql.anova(model.refit(". ~ . - g"), model).tidy()
    differences = table.filter(["aic", "bic"]).diff()
    return differences.join(table[["statistic", "p_value"]]).iloc[1:]


def chosen_by_bic(model):
    return ql.drop1(model, k="bic").tidy().filter(["aic"]).diff()


def in_a_table(model):
    rows = ql.model_table(model, model.refit(". ~ . - g")).tidy().set_index("term").estimate
    return pd.DataFrame({"n": rows["nobs"].iloc[0], "bic": rows["bic"].diff().iloc[1:]})


QUESTIONS = {
    "type 2": lambda m: ql.anova(m, type=2, test="LR"),
    "type 3": lambda m: ql.anova(m.refit(". ~ . + g:I(x^2) + I(x^2)"), type=3, test="Wald"),
    "comparison": compared,
    "bic": chosen_by_bic,
    "table": in_a_table,
    "pooled_anova": ql.pooled_anova,
    "emmeans": lambda m: ql.emmeans(m, "g", type="response", at={"x": 1}),
    "proportional": lambda m: ql.emmeans(m, "1", weights="proportional", at={"x": 1}),
    "emtrends": lambda m: ql.emtrends(m, "g", "x", at={"x": 1}),
    "effects": lambda m: ql.effects(m, at={"x": 1}),
    "averaged": lambda m: ql.effects(m, "g", average=True),
    "performance": lambda m: (
        ql.performance(m).tidy().eval("aic_c = aic_c - aic").drop(columns=["aic", "bic"])
    ),
    "icc": ql.icc,
    "re_pca": ql.re_pca,
    "vif": ql.vif,
    "collinearity": ql.collinearity,
    "nominal_test": ql.nominal_test,
    "pentrace": lambda m: (
        ql.pentrace(m, [0, 50])
        .tidy()
        .assign(aic=lambda t: t.aic.diff(), aic_c=lambda t: t.aic_c.diff())
    ),
    "influence": lambda m: ql.influence(m, "s").dfbetas.iloc[:, 1:],
    "cluster bootstrap": lambda m: ql.bootstrap(m, 3, by="s", seed=1).tidy().iloc[1:],
    "cluster validation": lambda m: ql.validate(m, 2, by="s", seed=1),
}


def numbers(ask, model):
    try:
        answer = ask(model)
    except ql.ArgumentError:
        return None
    return (answer if isinstance(answer, pd.DataFrame) else answer.tidy()).select_dtypes("number")


@pytest.mark.parametrize("name", QUESTIONS)
def test_every_layout_gets_one_answer(layouts, name):
    wanted, *others = (numbers(QUESTIONS[name], model) for model in layouts.values())
    for found in others:
        if wanted is None:
            assert found is None
        else:
            pd.testing.assert_frame_equal(found, wanted, check_dtype=False, rtol=2e-3, atol=2e-4)


def test_a_covariate_is_held_at_the_mean_of_the_tokens_tallied(layouts):
    """As in R, a row of cbind weighs no more than any other."""
    for name, model in layouts.items():
        x = (layouts["tokens"] if name == "table" else model).augment().x.mean()
        found, wanted = (ql.emmeans(model, "g", at=at).tidy() for at in (None, {"x": x}))
        pd.testing.assert_frame_equal(found, wanted)


def test_resampling_draws_tokens(layouts):
    """The bootstrap's errors are those of the fit, and validation finds little optimism."""
    is_mixed = "|" in layouts["tokens"].formula
    for name, model in list(layouts.items())[1:]:
        wanted = model.tidy().std_error.to_numpy()[-2:]
        for method in ["parametric"] if is_mixed else ["parametric", "case"]:
            found = ql.bootstrap(model, 40, method=method, seed=1, statistic=lambda m: m.fixef())
            ratios = found.std_error.to_numpy()[-2:] / wanted
            assert ((ratios > 0.6) & (ratios < 1.6)).all(), (name, method)
        if not is_mixed:
            optimism = ql.validate(model, 20, seed=1).tidy().set_index("measure").optimism
            assert abs(optimism.filter(["c_index", "r2_deviance"]).item()) < 0.02, name


def test_power_counts_tokens(layouts):
    for model in layouts.values():
        found = ql.power(model, "g", extend={"s": 16}, nsim=3, seed=1).tidy()
        assert (found.nobs.item(), found.failed.item()) == (2400, 0)


def test_a_row_of_a_table_has_the_influence_of_one_token(layouts):
    tokens, table = (numbers(ql.influence, layouts[name]) for name in ("tokens", "table"))
    if tokens is not None:
        for column in ("hat", "cooks_d"):
            assert table[column].max() == pytest.approx(tokens[column].max(), rel=2e-3)


def test_residual_plots_show_tokens(layouts):
    if layouts["tokens"].linear_map().outcomes:
        return
    tokens, table = (
        np.concatenate(
            [line.get_xydata()[:, 1] for line in layouts[name].plot(which="qq").lines[1:]]
        )
        for name in ("tokens", "table")
    )
    plt.close("all")
    assert len(table) == 1200
    assert table.std() == pytest.approx(tokens.std(), rel=0.06)


def test_overdispersion(layouts):
    tokens, table = (numbers(ql.overdispersion, layouts[name]) for name in ("tokens", "table"))
    if layouts["tokens"].formula.startswith("count"):
        pd.testing.assert_frame_equal(table, tokens, rtol=1e-3)
    else:  # single choices have no dispersion of their own
        assert tokens is table is None


def test_reports_count_tokens(layouts):
    assert all("to 1,200 observations" in ql.report(model) for model in layouts.values())


def test_icc_is_that_of_the_tokens():
    # Recorded with performance::icc, for a row a token.
    yes = np.array([12, 25, 18, 30, 9, 22, 15, 27])
    data = {"s": list("abcdefgh"), "yes": yes, "no": 40 - yes}
    model = ql.glmer("cbind(yes, no) ~ 1 + (1 | s)", data, "binomial")
    assert ql.icc(model).adjusted == pytest.approx(0.122277, rel=1e-4)


def test_a_billion_tokens_are_resampled_as_counts():
    data = {"g": list("aabb"), "y": [0, 1, 0, 1], "n": [4e8, 1e8, 3e8, 2e8]}
    model = ql.glm("y ~ g", data, "binomial", weights="n")
    found = ql.bootstrap(model, 100, method="case", seed=1).std_error
    np.testing.assert_allclose(found, model.tidy().std_error, rtol=0.25)
