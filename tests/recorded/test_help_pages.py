"""The tests and arguments that R's help pages use, against help_pages.R and psych.R."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.linalg import block_diag

import quantling as ql

HERE = Path(__file__).parent
R = json.loads((HERE / "help_pages.json").read_text()) | json.loads(
    (HERE / "psych.json").read_text()
)
d = pd.read_csv(HERE / "trials.csv")
d["rating"] = pd.cut(d.y, [-np.inf, 0, 1, 2, np.inf], labels=[*"abcd"])
x = d.loc[:29, ["x", "y", "rt", "age", "freq"]]
gaps = d.assign(x=d.x.mask(d.index < 40), y=d.y.mask((d.index >= 29) & (d.index < 60)))
few = d.loc[:39, ["x", "y", "rt", "age"]].assign(x=d.x.mask(d.index < 5))
counts = d.loc[:5, ["n", "k", "count"]]
pytestmark = pytest.mark.filterwarnings("ignore::quantling.QuantlingWarning")


def parts(t):
    return np.hstack([v for v in (t.statistic, t.p_value, t.estimate, t.conf_int) if v is not None])


def sds(m):
    return np.r_[m.glance().log_lik, m.var_corr().sdcor]


def columns(result, names):
    return result.tidy()[names.split()].to_numpy(float).T.ravel()


def used(importance):
    return importance[importance > 0].sort_index()


def both(found):
    return np.r_[found.estimate, found.std_error]


def additions(model, scope, test):
    return ql.add1(model, scope, test).tidy().loc[1:, ["aic", "statistic", "p_value"]].T.stack()


def ranked():
    return ql.clm("rating ~ x + mode", d)


def curved():
    return ql.gam("y ~ mode + s(x) + s(rt, k = 5)", d)


def outliers(model):
    return columns(ql.outlier_test(model, 0.01), "statistic p_unadjusted")


def on_a_sphere(copies):
    globe = pd.DataFrame({"y": d.y, "lat": 80 * np.tanh(d.x), "long": d.rt % 360 - 180})
    if copies > 1:  # more places than knots
        globe = pd.concat([globe] * copies).add(np.sin(1 + np.arange(240 * copies)), axis=0)
    m = ql.gam('y ~ s(lat, long, bs = "sos", k = 20)', globe)
    new = {"lat": [90, -20, -20], "long": [10, -180, 180]}
    return np.r_[m.glance().edf, m.sp, both(m.predict(new, interval="confidence"))]


CALLS = {
    "ncv": lambda: np.r_[
        columns(ql.ncv_test(ql.lm("rt ~ x + pos", d)), "statistic df p_value"),
        columns(ql.ncv_test(ql.lm("rt ~ x", d, weights="n"), "~ y + pos"), "statistic df p_value"),
    ],
    "durbin_watson": lambda: columns(
        ql.durbin_watson_test(ql.lm("rt ~ x + pos", d)), "effect_size statistic"
    ),
    "outliers": lambda: np.r_[
        outliers(ql.lm("rt ~ x", d)),
        outliers(ql.glm("choice ~ x + y", d, "binomial")),
        outliers(ql.lmer("rt ~ x + (1 | s)", d)),
    ],
    "aic_c": lambda: [
        ql.performance(m).aic_c
        for m in (
            ql.lm("y ~ x", d[:12]),
            ql.glm("count ~ x", d, "poisson"),
            ql.lmer("y ~ x + (1 | s)", d),
            ql.gam("y ~ mode + s(x) + s(rt, k = 5)", d),
        )
    ],
    "box_cox_term": lambda: ql.lm("y ~ bcPower(rt, lambda = -0.5) + atan2(x, age)", d).coef(),
    "knn": lambda: (
        ql.knn("pos ~ n + k", d[:200], k=7).predict(d[200:][["n", "k"]] + 0.5, "probs").max(axis=1)
    ),
    "knn_left_out": lambda: ql.knn("pos ~ x + k", d, k=4)._assessed()[0].max(axis=1),
    "sphere": lambda: np.r_[on_a_sphere(1), on_a_sphere(10)],
    "add1": lambda: additions(ql.lm("y ~ x + mode", d), "~ .^2 + pos", "F"),
    "add1_score": lambda: additions(ql.glm("count ~ x", d, "poisson"), "~ . + pos + mode", "Rao"),
    "score": lambda: ql.anova(
        *(ql.glm(f, d, "Gamma(log)") for f in ("rt ~ x", "rt ~ x + pos")), test="Rao"
    ).p_value[1],
    "sums_of_squares": lambda: columns(
        ql.anova(ql.lmer("y ~ x + pos + (1 | s)", d)), "sum_sq mean_sq"
    ),
    "scale_test": lambda: (
        ql.scale_test(ranked()).tidy().loc[1:, ["log_lik", "statistic"]].T.stack()
    ),
    "clm_intervals": lambda: (
        ranked().predict(d[:2], "probs", interval="conf").iloc[:, 1:].T.to_numpy().ravel()
    ),
    "clm_cumulative": lambda: ranked().predict(d[:2], "cum.prob").stack(),
    "unconditional": lambda: both(curved().unconditional().predict(d[:5], interval="confidence")),
    "boxcox": lambda: np.r_[(b := ql.boxcox(ql.lm("rt ~ x + pos", d))).estimate, b.conf_int],
    "pool": lambda: columns(
        ql.pool(ql.lm(f"y + {k} * x * rt / 999 ~ x + mode", d) for k in (1, 2, 3, 4)),
        "estimate df fmi",
    ),
    "halved_sum": lambda: ql.lm("y ~ mode", d, contrasts={"mode": "contr.sum(2)/2"}).coef(),
    "scaled_basis": lambda: ql.lm("y ~ scale(poly(x, 2, raw = TRUE))", d).coef(),
    "treatment_base": lambda: ql.lm("y ~ C(pos, contr.treatment(3, base = 2))", d).coef(),
    "negative_subset": lambda: ql.lm("y ~ x", d, subset="-c(1, 5)").coef(),
    "subset_which": lambda: ql.lm("y ~ x", d, subset="-which(x > 1)").coef(),
    "subset_range": lambda: ql.lm("y ~ x", d, subset="11:90").coef(),
    "diag": lambda: np.insert(sds(ql.lmer("y ~ x + diag(x | s)", d)), 3, 0),  # R lists r = 0
    "diag_of_factor": lambda: sds(ql.lmer("y ~ diag(mode | s)", d).update(". ~ . + x"))[0],
    "cs": lambda: sds(ql.lmer("y ~ x + cs(x | s)", d))[0],
    "dummy": lambda: sds(ql.lmer('y ~ x + (1 | s) + (0 + dummy(mode, "written") | s)', d))[0],
    "bray": lambda: ql.dist(counts, "bray").condensed,
    "bray_gaps": lambda: (
        ql.dist(counts.assign(k=counts.k.mask(counts.index == 1)), "bray").condensed
    ),
    "pam": lambda: ql.pam(x, 3, metric="manhattan", stand=True).clustering,
    "agnes": lambda: np.r_[(tree := ql.agnes(x, stand=True)).ac, tree.height],
    "agnes_ward": lambda: np.r_[(tree := ql.agnes(ql.dist(x), "ward")).ac, tree.height],
    "cmdscale": lambda: np.r_[
        (m := ql.cmdscale(ql.dist(x, "can"), add=True)).ac, m.gof, m.points.Dim1.abs()
    ],
    "factanal": lambda: np.r_[
        (
            f := ql.factanal(factors=1, covmat=d[["x", "y", "rt", "count", "k"]].cov(), n_obs=240)
        ).statistic,
        f.uniquenesses,
    ],
    "rpart": lambda: used(ql.rpart("choice ~ x + y + pos + age + verb", d).importance()),
    "rpart_numbers": lambda: used(ql.rpart("rt ~ x + y + pos + age + verb", d).importance()),
    "rpart_gaps": lambda: used(ql.rpart("verb ~ x + y + pos + age", gaps, cp=0.02).importance()),
    "pairwise_t": lambda: columns(ql.pairwise_t_test("y ~ pos", d), "p_value"),
    "pairwise_welch": lambda: columns(
        ql.pairwise_t_test(d.y, d.verb, "BH", pool_sd=False, alternative="less"), "p_value"
    ),
    "pairwise_paired": lambda: columns(
        ql.pairwise_t_test(d.y, [1, 2, 3, 4] * 60, "none", paired=True), "p_value"
    ),
    "pairwise_wilcox": lambda: columns(ql.pairwise_wilcox_test(d.rt, d.pos, "bonf"), "p_value"),
    "digits_rank": lambda: parts(ql.wilcox_test(d.y[:60], d.x[:60], paired=True, digits_rank=1)),
    "bartlett": lambda: parts(ql.bartlett_test("rt ~ pos", d)),
    "mantelhaen": lambda: parts(ql.mantelhaen_test(ql.xtabs("~ choice + mode + s", d))),
    "mantelhaen_less": lambda: parts(
        ql.mantelhaen_test(d.choice, d["mode"], d.s, alternative="less", correct=False)
    ),
    "mantelhaen_exact": lambda: parts(ql.mantelhaen_test("~ choice + mode + s", d, exact=True)),
    "mantelhaen_large": lambda: parts(ql.mantelhaen_test("~ pos + verb + mode", d)),
    "poisson": lambda: parts(ql.poisson_test(10, 24.35)),
    "poisson_high": lambda: parts(ql.poisson_test(137, 24.19, r=4)),
    "poisson_zero": lambda: parts(ql.poisson_test(0, 3, alternative="less")),
    "poisson_two": lambda: parts(ql.poisson_test([11, 23], [800, 3011], r=1.2)),
    "rcorr": lambda: columns(ql.cor_matrix(few), "estimate n p_value"),
    "rcorr_spearman": lambda: columns(
        ql.cor_matrix("~ .", few, method="spearman"), "estimate n p_value"
    ),
    "corr_test": lambda: columns(ql.cor_matrix(few, adjust="holm"), "p_value conf_low conf_high"),
    "icc": lambda: columns(
        ql.rater_icc(d.loc[:14, ["n", "k"]].assign(c=d.n + d["count"] / 4)),
        "estimate statistic df den_df p_value conf_low conf_high",
    ),
}
# R finds these by a search, which it stops at about the fourth digit.
SEARCHED = {"diag", "factanal", "mantelhaen_exact", "boxcox", "unconditional", "score"}
SEARCHED |= {"sums_of_squares", "add1_score", "sphere", "aic_c", "outliers"}


def test_durbin_and_watsons_p_is_near_the_exact_one():
    fit = ql.lm("y ~ x + pos", d[:90])
    found = [ql.durbin_watson_test(fit, x).p_value for x in ("two.sided", "positive", "negative")]
    np.testing.assert_allclose(found, R["durbin_watson_p"], atol=2e-3)


@pytest.mark.parametrize("name", [name for name in R if name != "durbin_watson_p"])
def test_the_numbers_are_rs(name):
    np.testing.assert_allclose(CALLS[name](), R[name], rtol=1e-3 if name in SEARCHED else 1e-6)


@pytest.mark.parametrize(
    ("name", "answer"),
    [
        ("polr", "Use ql.clm"),
        ("glmmTMB", "Use ql.glmer"),
        ("lme", "Use ql.lmer"),
        ("Anova", r"ql.anova\(model, type=2\)"),
        ("TukeyHSD", "Use ql.tukey_hsd"),
        ("t", "ql.t_test"),
        ("ranef", r"model.ranef\(\)"),
        ("testDispersion", "Use ql.overdispersion"),
        ("poly", "inside a formula"),
        ("mosaic", "Use ql.plot.mosaic"),
        ("posterior_epred", "Use model.posterior_epred"),
        ("skewness", "Use ql.describe"),
        ("rlm", "t_family"),
        ("Mclust", "Use scikit-learn"),
        ("rda", "dir.ql. lists"),
        ("emeans", "Did you mean ql.emmeans"),
    ],
)
def test_a_name_of_rs_answers_with_ours(name, answer):
    assert not hasattr(ql, name)
    with pytest.raises(ql.QuantlingError, match=answer):
        getattr(ql, name)


def test_every_answer_names_what_exists():
    import re

    from quantling.core.r_names import INSTEAD

    assert set(re.findall(r"ql\.(\w+)", " ".join(INSTEAD))) <= set(ql.__all__)


def test_the_prediction_matrix_gives_the_predictions_and_their_errors():
    model = ql.gam("y ~ mode + s(x, by = mode) + s(s, bs = 're')", d)
    matrix, found = model.predict(d[:9], "lpmatrix"), model.predict(d[:9], interval="confidence")
    np.testing.assert_allclose(matrix @ model.coef(), found.estimate)
    variances = np.diag(matrix @ model.vcov(smooths=True) @ matrix.T)
    np.testing.assert_allclose(np.sqrt(variances), found.std_error)


@pytest.mark.parametrize(
    ("response", "family"), [("y", "gaussian"), ("count", "poisson"), ("rt", "Gamma(log)")]
)
def test_errors_with_random_effects_are_those_of_the_joint_information(response, family):
    formula = f"{response} ~ x + (x | s) + (1 | i)"
    model = ql.lmer(formula, d) if family == "gaussian" else ql.glmer(formula, d, family)
    levels, variances = pd.get_dummies(d.s).to_numpy(), model.variance_components()
    effects = np.c_[levels, levels * d[["x"]].to_numpy(), pd.get_dummies(d.i)]
    spread = block_diag(np.kron(variances["s"][0], np.eye(12)), variances["i"][0] * np.eye(15))
    sizes, axes = np.linalg.eigh(spread)
    design = np.c_[model.model_matrix(), effects @ (axes * np.sqrt(sizes.clip(0)))].astype(float)
    weights = model.fitted().to_numpy() if family == "poisson" else model.glance().sigma[0] ** -2
    information = design.T * weights @ design + np.diag(np.arange(41) > 1)
    wanted = np.sqrt(np.diag(design @ np.linalg.solve(information, design.T)))
    # In glmer, the coefficients' errors also allow for those of the variances.
    found = model.predict(d, interval="confidence").std_error
    np.testing.assert_allclose(found, wanted, rtol=1e-6 if family == "gaussian" else 0.03)


def test_options_may_be_abbreviated():
    model = ql.glm("choice ~ x", d, "binomial")
    assert ql.anova(model, test="Chi").test == ql.drop1(model, test="Chi").test == "LR"
    assert ql.hclust(ql.dist(x, "man"), "ave").method == "average"
    assert model.predict(type="resp").equals(model.predict(type="response"))
    assert model.residuals("pear").equals(model.residuals("pearson"))


def test_a_reference_may_be_a_numbered_level():
    assert "= 12" in str(ql.lm("y ~ relevel(factor(w + 10), ref = 12)", d)).split("Reference")[1]
    assert "ref = 12)12" not in "".join(
        ql.lm("y ~ relevel(factor(w + 10), ref = 12)", d).coef().index
    )


def test_rows_without_trials_are_counted():
    data = d.assign(k=d.k * (d.index > 2), n=d.n * (d.index > 2))
    assert "Dropped rows: 3 with no trials" in str(ql.glm("cbind(k, n - k) ~ x", data, "binomial"))


def test_mincriterion_is_one_less_alpha():
    trees = (
        ql.ctree("y ~ x + pos", d, **given) for given in ({"alpha": 0.5}, {"mincriterion": 0.5})
    )
    pd.testing.assert_frame_equal(*(tree.tidy() for tree in trees))


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: ql.lm("y ~ x", d, subset="c(-1, 2)"), "counts rows as R does"),
        (lambda: ql.lm("y ~ x", d, subset=[-1]), "as text"),
        (lambda: ql.lmer("y ~ cs(0 + pos | s)", d).using("kenward-roger").vcov(), "not for cs"),
        (lambda: ql.lmer("y ~ ar1(0 + pos | s)", d), "rho="),
        (lambda: ql.lmer("y ~ (dummy(mode, 'writen') | s)", d), "Did you mean 'written'"),
        (lambda: ql.dist(x, "bray"), "negative"),
        (lambda: ql.agnes(ql.dist(x).square()), "as_dist"),
        (lambda: ql.factanal(factors=1, covmat=x.dropna()), "square"),
        (lambda: ql.gam('y ~ s(rt, x, bs = "sos")', d), "latitude comes first"),
        (lambda: ql.gam('y ~ s(I(90 + 0 * x), x, bs = "sos")', d), "only 1 distinct"),
        (lambda: ql.ncv_test(ql.lm("y ~ 1", d)), "Nothing varies"),
        (lambda: ql.ncv_test(ql.lm("rt ~ age", gaps), "~ x"), "missing"),
        (lambda: ql.ncv_test(ql.lm("I(2 * x) ~ x", d)), "exactly"),
        (lambda: ql.durbin_watson_test(ql.lm("y ~ x", d[:3])), "degrees of freedom"),
        (lambda: ql.durbin_watson_test(ql.lmer("y ~ x + (1 | s)", d)), "is for lm"),
        (lambda: ql.lm("y ~ bcPower(x, 1)", d), "above 0"),
        (lambda: ql.glmer("choice ~ (1 | s)", d, "binomial", n_agq=0), "Leave out n_agq"),
        (lambda: ql.pairwise_t_test("y ~ pos", gaps, paired=True), "one size"),
        (lambda: ql.pairwise_wilcox_test("y ~ pos", d, exakt=True), "'exact'"),
        (lambda: ql.mantelhaen_test("~ pos + mode", d), "strata"),
        (lambda: ql.mantelhaen_test(d.choice, d["mode"], d["mode"]), "never vary"),
        (lambda: ql.poisson_test(1.5), "whole"),
        (lambda: ql.bartlett_test([[1, 2], [3]]), "no variance"),
        (lambda: ql.cor_matrix(d), "Cannot use s"),
        (lambda: ql.rater_icc(d[["x"]]), "two raters"),
    ],
)
def test_a_refusal_names_its_cause(call, cause):
    with pytest.raises(ql.QuantlingError, match=cause):
        call()


@pytest.mark.parametrize(
    ("call", "sentence"),
    [
        (lambda: ql.pairwise_t_test("y ~ pos", d), "t(237) ="),
        (lambda: ql.cor_matrix(few, method="kendall"), "The correlation of x and y"),
        (lambda: ql.add1(ql.lm("y ~ x", d), "~ . + pos"), "F(2, 236) ="),
        (lambda: ql.scale_test(ranked()), "The effect of mode on the spread"),
        (lambda: ql.boxcox(ql.lm("rt ~ x", d)), "The best was λ ="),
        (lambda: ql.rater_icc(counts), "ICC3k (consistency, the mean)"),
        (lambda: ql.bartlett_test("y ~ pos", d), "K²(2) ="),
        (lambda: ql.poisson_test([11, 23], [800, 3011]), "rate ratio = 1.80"),
    ],
)
def test_a_result_is_reported(call, sentence):
    assert sentence in ql.report(call())
