"""A small result of every class. Run as a script, it saves those that have no sample yet.

Where a function takes `data`, it is given a column and some rows that it must not keep.
"""

import lzma
import tempfile
import warnings
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

import quantling as ql
from quantling.core.result import Result

SECRETS = ["UnusedColumn", "LeftOutLevel", "left-out-row"]


@cache
def trials():
    data = pd.read_csv(Path(__file__).parents[1] / "recorded" / "trials.csv")
    data = data[data.s.isin(["s1", "s2", "s3", "s4", "s5", "s6"])].rename(index="row{}".format)
    out = data.iloc[:2].assign(s=SECRETS[1]).set_axis([f"{SECRETS[2]}{k}" for k in (1, 2)])
    data = pd.concat([data, out]).assign(name=SECRETS[0], age=lambda d: d.age / 10)
    return data.assign(s=pd.Categorical(data.s), keep=data.s != SECRETS[1])


def fit(function, formula, *arguments, **options):
    return getattr(ql, function)(formula, trials(), *arguments, subset="keep", **options)


def lm():
    return fit("lm", "y ~ x + pos + mode")


def logit():
    return fit("glm", "choice ~ x + pos", family="binomial")


def zero_inflated():
    return fit("glm", "I(count * (k > 2)) ~ x", family="nbinom2", ziformula="~ mode")


def lmer():
    return fit("lmer", "y ~ x + pos + (1 | s)")


def gam():
    return fit("gam", "y ~ mode + s(x, by = mode, k = 4)")


def brm(formula):
    return fit("brm", formula, chains=1, iter=40, seed=1)


@cache
def posterior(formula="y ~ x"):
    return fit("brm", formula, prior={"b": "normal(0, 1)"}, chains=1, iter=200, seed=1)


def segmented():
    return fit("segmented", "abs(x) + y / 9 ~ x", along="x")


def ctree():
    return fit("ctree", "choice ~ x + pos")


def statsmodels_fit(kind, formula):
    from statsmodels.formula import api

    model = getattr(api, kind)(formula, trials(), subset=trials().keep)
    return model.fit() if kind == "ols" else model.fit(disp=False)


def design():
    cells = pd.MultiIndex.from_product([[*"abcd"], [*"uvwxyz"]], names=["s", "i"]).to_frame(
        index=False
    )
    return cells.assign(long=cells.i < "x", y=np.sin(np.arange(24) ** 2))


def numbers():
    return trials()[["x", "y", "rt", "count", "freq"]].iloc[:12].astype(float)


def counts():
    return pd.DataFrame([[9, 2, 4], [3, 8, 1], [2, 5, 9]], [*"abc"], ["ə", "ɛ", "ɪ"])


def dist():
    return ql.dist(ql.scale(numbers()))


def coding():
    sample = corpus().sample("[]", 6, seed=1)
    with tempfile.TemporaryDirectory() as folder:
        for coder, values in {"a": "xxyyxy", "b": "xxyyyy"}.items():
            ql.write_coding(
                sample.assign(k=list(values)), f"{folder}/{coder}.xlsx", {"k": ["x", "y"]}
            )
        return ql.read_coding(sorted(Path(folder).iterdir()), sample)


def corpus():
    texts = {"a": "The cat sat. The dog ran.", "b": "A dog saw the cat.", "c": "The end of a cat."}
    return ql.Corpus.from_texts(texts, meta={"year": [1900, 1950, 2000]})


def spectrum(seed=1):
    return ql.spectrum([f"w{k}" for k in np.random.RandomState(seed).zipf(1.4, 900)])


def atlas(site="Weert", form="hu"):
    sites = ["Delft", "Grouw", "Leek", site]
    words = {
        "milk": ["mɛlk", "mɔlkə / mɛlək", "mɛlək", "mɪlx"],
        "house": ["hœys", "hus", "hys", form],
    }
    places = pd.DataFrame({"lon": [4.4, 5.8, 6.4, 5.7], "lat": [52.0, 53.1, 53.2, 51.3]}, sites)
    return ql.read_atlas(pd.DataFrame(words, sites), places)


RATING = "ordered(cut(y, c(-99, -1, 0, 1, 99)))"
EXAMPLES = {
    "about_data": lambda: ql.data("sleepstudy", about=True),
    # models
    "lm": lm,
    "brm": lambda: brm("y ~ x"),
    "brm_mixed": lambda: brm("bf(y ~ x + (x | s), sigma ~ mode)"),
    "brm_part": lambda: brm("bf(y ~ x, sigma ~ mode)").part("sigma"),
    "glm": logit,
    "glm_zeros": zero_inflated,
    "glm_zeros_part": lambda: zero_inflated().part("zi"),
    "glm_zeros_means": lambda: ql.emmeans(zero_inflated(), "~ 1", component="response"),
    "glmer_spread": lambda: fit("glmer", "y ~ x + (1 | s)", family="t_family", dispformula="~ pos"),
    "glm_nb": lambda: fit("glm_nb", "count ~ x"),
    "multinom": lambda: fit("multinom", "verb ~ x"),
    "multinom_mixed": lambda: fit("multinom", "verb ~ x + (1 | s)"),
    "clm": lambda: fit("clm", f"{RATING} ~ x"),
    "clm_structured": lambda: fit(
        "clm", f"{RATING} ~ x", threshold="equidistant", nominal="~ mode", scale="~ x"
    ),
    "lmer": lmer,
    "lmer_double_bar": lambda: fit("lmer", "y ~ mode + (mode || s)"),
    "glmer": lambda: fit("glmer", "count ~ x + (1 | s)", family="poisson"),
    "glmer_nb": lambda: fit("glmer_nb", "I(count * w) ~ x + (1 | s)"),
    "clmm": lambda: fit("clmm", f"{RATING} ~ x + (1 | s)"),
    "lm_learnt_columns": lambda: fit("lm", "y ~ poly(x, 2) + scale(age) + rcs(freq, 3)"),
    "lm_with_gaps": lambda: ql.lm("y ~ x + s", trials().assign(x=lambda d: d.x.where(d.keep))),
    "lm_given_weights": lambda: fit("lm", "y ~ x", weights=trials().w, offset=trials().age),
    "gam": gam,
    "gam_spread_part": lambda: fit("gam", "y ~ x", dispformula="~ s(x, k = 4)").part("disp"),
    "gam_sphere": lambda: fit("gam", "y ~ s(I(20 * x), I(year - 1900), bs = 'sos', k = 6)"),
    "gam_tensor": lambda: fit("gam", "y ~ te(x, freq, k = 3) + s(s, bs = 're')"),
    "gam_deviations": lambda: fit("gam", "y ~ s(x, mode, bs = 'sz', xt = 'ps', k = 5)"),
    "summary": lambda: lm().summary(),
    "segmented": segmented,
    "segmented_summary": lambda: segmented().summary(),
    "segmented_test": lambda: segmented().test(nsim=99, seed=1),
    "aov": lambda: fit("aov", "y ~ pos * mode"),
    "aov_strata": lambda: ql.aov("y ~ long + Error(s / long)", design()),
    "aov_strata_means": lambda: ql.emmeans(ql.aov("y ~ long + Error(s / long)", design()), "long"),
    "lm_list": lambda: fit("lm_list", "y ~ x | s"),
    "quasi_f": lambda: ql.quasi_f("y ~ long", design(), "s", "i"),
    # inference
    "anova": lambda: ql.anova(lm()),
    "anova_of_perfect_fit": lambda: ql.anova(fit("lm", "I(2 * x) ~ x + mode")),
    "anova_at_zero": lambda: ql.anova(fit("lm", "y ~ mode * year"), type=3),
    "bootstrap": lambda: ql.bootstrap(lm(), nsim=40, seed=1),
    "boruta": lambda: fit("boruta", "choice ~ x + pos", ntree=10, max_runs=10, seed=1),
    "boxcox": lambda: ql.boxcox(fit("lm", "rt ~ x")),
    "mice": lambda: ql.mice(trials().query("keep")[["y", "pos", "age"]], 2, seed=1),
    "pool": lambda: ql.pool([lm(), lm().refit(response=lm().simulate(seed=1).sim_1)]),
    "bayes_factor": lambda: ql.bayes_factor(posterior(), posterior("y ~ mode"), seed=1),
    "bridge_sampler": lambda: ql.bridge_sampler(posterior(), seed=1),
    "hypothesis": lambda: ql.hypothesis(posterior(), "x > 0"),
    "loo": lambda: ql.loo(posterior()),
    "loo_compare": lambda: ql.loo_compare(posterior(), posterior("y ~ mode")),
    "pp_check": lambda: ql.pp_check(posterior(), ndraws=5, seed=1),
    "prior_sensitivity": lambda: ql.prior_sensitivity(posterior(), scales=[1]),
    "collinearity": lambda: ql.collinearity(numbers()),
    "effects": lambda: ql.effects(logit()),
    "emmeans": lambda: ql.emmeans(logit(), "pos", type="response"),
    "means_and_contrasts": lambda: ql.emmeans(lm(), "pairwise ~ pos"),
    "avg_comparisons": lambda: ql.avg_comparisons(logit(), by="pos"),
    "factor_weights": lambda: ql.factor_weights(logit()),
    "power_t_test": lambda: ql.power_t_test(20, 1),
    "robust": lambda: lm().robust(cluster="s"),
    "pairs": lambda: ql.emmeans(lmer(), "pos").pairs(),
    "emtrends": lambda: ql.emtrends(fit("lm", "y ~ x * mode"), "mode", var="x"),
    "fastbw": lambda: ql.fastbw(lm()),
    "icc": lambda: ql.icc(lmer()),
    "influence": lambda: ql.influence(lmer(), "s"),
    "pentrace": lambda: ql.pentrace(logit(), [0, 1, 2]),
    "performance": lambda: ql.performance(lm()),
    "power": lambda: ql.power(lm(), "x", nsim=10, seed=1),
    "simplify_random": lambda: ql.simplify_random(fit("lmer", "y ~ x + (x | s)")),
    "re_pca": lambda: ql.re_pca(lmer()),
    "residual_acf": lambda: ql.residual_acf(lm(), lags=3),
    "smooth_difference": lambda: ql.smooth_difference(gam(), "x", "mode"),
    "tukey_hsd": lambda: ql.tukey_hsd(fit("aov", "y ~ pos")),
    "validate": lambda: ql.validate(logit(), nsim=5, seed=1),
    "vif": lambda: ql.vif(lm()),
    "emmeans_of_statsmodels": lambda: ql.emmeans(statsmodels_fit("ols", "y ~ x + pos"), "pos"),
    "effects_of_statsmodels": lambda: ql.effects(statsmodels_fit("poisson", "k ~ x + pos")),
    # reporting
    "model_table": lambda: ql.model_table(lm(), lmer()),
    "report": lambda: ql.report(lm()),
    # classify
    "ctree": ctree,
    "rpart": lambda: fit("rpart", "choice ~ x + pos", seed=1),
    "cforest": lambda: fit("cforest", "choice ~ x + pos", ntree=5, seed=1),
    "random_forest": lambda: fit("random_forest", "choice ~ x + pos", ntree=5, seed=1),
    "lda": lambda: fit("lda", "verb ~ x + y"),
    "ndl": lambda: fit("ndl", "choice ~ pos + mode"),
    "nnet": lambda: fit("nnet", "choice ~ x", size=1, decay=0.1, seed=1),
    "knn": lambda: fit("knn", "choice ~ x + pos", k=3),
    "nnet_layers": lambda: fit("nnet", "choice ~ x", size=[2, 2], decay=0.01, maxit=999, seed=1),
    "svm": lambda: fit("svm", "choice ~ x + y", seed=1),
    "ctree_by_speaker": lambda: fit("ctree", "choice ~ x + s"),
    "mupdar": lambda: ql.mupdar(logit(), trials()[trials().keep][["choice", "x", "pos"]]),
    "cross_validate": lambda: ql.cross_validate(ctree(), folds=3, seed=1),
    "partial_dependence": lambda: ctree().partial_dependence("pos"),
    # htest
    "pairwise_t_test": lambda: ql.pairwise_t_test("y ~ pos", trials(), subset="keep"),
    "cor_matrix": lambda: ql.cor_matrix(numbers()),
    "rater_icc": lambda: ql.rater_icc(numbers()),
    "t_test": lambda: ql.t_test("y ~ mode", data=trials(), subset="keep"),
    "chisq_test": lambda: ql.chisq_test(counts()),
    "cfa": lambda: ql.cfa(counts()),
    "manova": lambda: fit("manova", "cbind(y, rt) ~ pos"),
    # multivariate
    "agnes": lambda: ql.agnes(numbers()),
    "dist": dist,
    "ca": lambda: ql.ca(counts()),
    "mca": lambda: ql.mca(trials()[["pos", "mode", "verb"]].iloc[:20]),
    "prcomp": lambda: ql.prcomp(numbers(), scale=True),
    "prcomp_summary": lambda: ql.prcomp(numbers(), scale=True).summary(),
    "factanal": lambda: ql.factanal(numbers(), 1),
    "kmo": lambda: ql.kmo(numbers()),
    "cmdscale": lambda: ql.cmdscale(dist()),
    "iso_mds": lambda: ql.iso_mds(dist()),
    "tsne": lambda: ql.tsne(dist(), perplexity=3, max_iter=300, seed=1),
    "hclust": lambda: ql.hclust(dist()),
    "diana": lambda: ql.diana(dist()),
    "pvclust": lambda: ql.pvclust(numbers(), nboot=20, seed=1),
    "nj": lambda: ql.nj(dist()),
    "nj_boot": lambda: ql.nj_boot(numbers(), nboot=10, seed=1),
    "kmeans": lambda: ql.kmeans(numbers(), 2, seed=1),
    "pam": lambda: ql.pam(dist(), 2),
    "silhouette": lambda: ql.silhouette([1, 2] * 6, dist()),
    "choose_k": lambda: ql.choose_k(numbers(), [2, 3], seed=1),
    "cluster_profile": lambda: ql.cluster_profile(numbers(), [1, 2] * 6),
    "compare_clusters": lambda: ql.compare_clusters([1, 2] * 6, [1, 2, 2] * 4),
    "mantel": lambda: ql.mantel(dist(), ql.dist(numbers()), permutations=19, seed=1),
    # corpus
    "corpus": corpus,
    "coding": coding,
    "kwic": lambda: corpus().kwic('"cat"'),
    "frequencies": lambda: corpus().frequencies(),
    "corpus_subset": lambda: ql.Corpus.from_texts({"a": "A cat.", SECRETS[2]: SECRETS[1]}).subset(
        doc="a"
    ),
    "dtm": lambda: corpus().dtm(),
    "tfidf": lambda: ql.tfidf(corpus().dtm()),
    "lsa": lambda: ql.lsa(corpus().dtm(), 2),
    "growth": lambda: ql.growth(corpus(), nchunks=3),
    "spectrum": spectrum,
    "zipf": lambda: ql.zipf(corpus()),
    "lnre": lambda: ql.lnre("zm", spectrum()),
    "compare_richness": lambda: ql.compare_richness(spectrum(), spectrum(2)),
    # diachrony
    "isie": lambda: ql.isie([10, 11, 13, 14, 16, 30]),
    "vnc": lambda: ql.vnc([1, 2, 9, 8, 10], time=range(1900, 1950, 10)),
    # dialect
    "atlas": atlas,
    "atlas_subset": lambda: atlas(SECRETS[2], SECRETS[1]).subset(sites=["Delft", "Grouw", "Leek"]),
    "atlas_map": lambda: atlas().map("beam", atlas().distances()),
    "align": lambda: ql.align("mɛlk", "mɔlkə"),
    "cocluster": lambda: ql.cocluster(counts(), 2, binary=False, seed=1),
    "noisy_cluster": lambda: ql.noisy_cluster(dist(), runs=5, seed=1),
}


def table_of(result):
    if isinstance(result, pd.DataFrame | pd.Series):
        return pd.DataFrame(result)
    return result.tidy() if isinstance(result, Result) else pd.DataFrame({"none": []})


if __name__ == "__main__":
    warnings.simplefilter("ignore", ql.QuantlingWarning)
    from quantling.io import migration, saving

    path = Path(__file__).with_name(f"format_{migration.FORMAT}.ql.xz")
    samples = saving.from_bytes(lzma.decompress(path.read_bytes()), "") if path.exists() else {}
    for kind in (kind for kind in EXAMPLES if kind not in samples):
        result = EXAMPLES[kind]()
        samples[kind] = saving.to_bytes(result), table_of(result).to_csv(), str(result)
    path.write_bytes(lzma.compress(saving.to_bytes(samples), preset=9))
