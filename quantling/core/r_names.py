"""Answer a name of R's, such as `ql.polr`, with what does its job here."""

from __future__ import annotations

import difflib
from collections.abc import Collection

from quantling.core.errors import QuantlingError, listing

# What to write, and R's names for it. Those that differ only in capitals and dots need no entry.
INSTEAD = {
    "ql.clm(formula, data)": "polr orm vglm",
    "ql.clmm(formula, data)": "clmm2",
    "ql.glmer(formula, data, family), which takes ziformula= and dispformula=": (
        "glmmTMB glmmPQL glmmadmb mixed_model bglmer"
    ),
    'ql.lmer("y ~ x + (1 | g)", data), with rho= for AR(1) errors': "lme mixed blmer",
    "ql.gam(formula, data), which takes random terms and rho=": "gamm gamm4 gls gamlss",
    "ql.brm(formula, data)": "stan stan_glm stan_lmer stan_glmer MCMCglmm brms bf brmsformula",
    "ql.lm(formula, data)": "ols",
    'ql.glm(formula, data, "binomial")': "lrm",
    'ql.glm(formula, data, "beta")': "betareg",
    "ql.glm(formula, data, family, ziformula=...)": "zeroinfl hurdle",
    'ql.glm(formula, data, "poisson")': "loglm loglin",
    "ql.multinom(formula, data)": "mlogit mblogit",
    'ql.aov("y ~ a + Error(id/a)", data)': "ezANOVA aov_ez aov_car anova_test mauchly.test",
    "ql.anova(model, type=2)": "Anova",
    "ql.anova(small, large)": "lrtest waldtest KRmodcomp",
    "ql.mice(data), and then ql.pool": "amelia aregImpute",
    "ql.boxcox(model), and bcPower(x, lambda) in a formula": "powerTransform bcPower BoxCoxTrans",
    "ql.step(model)": "stepAIC",
    'ql.glm(formula, data, "t_family"), which resists outliers': "rlm lmrob",
    "ql.model_table([first, second])": "compare_performance model.sel",
    "ql.overdispersion(model)": "testDispersion check_overdispersion dispersiontest",
    "ql.ncv_test(model)": "bptest check_heteroscedasticity",
    "ql.durbin_watson_test(model)": "dwtest",
    "ql.avg_predictions(model, ...)": "predictions",
    "ql.avg_comparisons(model, ...)": "comparisons",
    "ql.avg_slopes(model, ...)": "slopes margins marginaleffects",
    "ql.prior(...)": "set_prior",
    "ql.loo(model)": "waic",
    "ql.bayes_factor(model, other), of two fits by ql.brm": "ttestBF lmBF anovaBF",
    "model.posterior_epred(newdata)": "epred_draws add_epred_draws",
    'model.predict(newdata, interval="confidence")': "predict_gam get_predictions",
    'model.plot(which="contour")': "vis.gam fvisgam pvisgam",
    "model.plot()": "check_model",
    "model.model_matrix()": "getME",
    'model.confint(method="profile")': "profile",
    "ql.power_t_test(...)": "pwr.t.test",
    "ql.describe(x)": "skewness kurtosis summarySE ezStats",
    "ql.chisq_test(table), which gives Cramér's V": "assocstats CramerV cramers_v",
    "ql.pairwise_wilcox_test(...), which compares each pair on its own ranks": "dunnTest nparcomp",
    "ql.cross_validate(model), or print the model": "confusionMatrix",
    "ql.boruta(formula, data).formula": "getConfirmedFormula",
    "ql.string_distance(...)": "stringdist adist",
    "ql.behavioral_profile(...)": "bp",
    'ql.dist(x, "cosine")': "cossim",
    "ql.pvclust(x).plot()": "pvrect",
    "ql.plot.pairs": "pairscor.fnc",
    "ql.plot.association": "assoc assocplot",
    "ql.scale(x)": "standardize rescale",
    "ql.gam(formula, data), with s(x)": "loess lowess Krig",
    "scipy.optimize.curve_fit": "nls nlsLM",
    "scipy.special's expit or logit": "invlogit logit",
    "scikit-learn, which has it": "Mclust dbscan qda naiveBayes glmnet",
    "the call without it, as the optimiser needs no settings": "lmerControl glmerControl",
    "it inside a formula": "poly ns bs rcs s te ti",
    "ql.ranova(model)": "rand",
    "ql.pb_modcomp(large, small)": "exactRLRT exactLRT",
    "ql.simplify_random(model)": "buildmer",
    "ql.emmeans(model, ...)": "lsmeans emmip model.tables",
    "ql.emmeans(model, ...).pairs(), or .contrast()": "pairs contrast",
    "ql.linear_hypothesis(model, ...)": "glht",
    "ql.effects(model)": (
        "effect allEffects predictorEffect conditional_effects ggpredict ggeffect visreg "
        "plot_model plot_smooth conditional_smooths marginal_effects crPlot crPlots"
    ),
    'model.predict(interval="confidence"), which has std_error': "predictSE",
    "ql.t_test(...), which gives Cohen's d": "cohen.d cohens_d cohensD",
    'ql.describe_posterior(model, ci_method="hdi")': "HPDinterval hdi median_hdi mean_qi",
    "model.draws()": "posterior_samples as_draws_df",
    "model.converged, as there is one optimiser, which restarts where it may gain": "allFit",
    "ql.performance(model)": "r2 r.squaredGLMM somers2 PseudoR2 NagelkerkeR2 r2_nagelkerke auc",
    "ql.influence(model)": "cooks.distance hatvalues dfbetas influence.measures influencePlot",
    "ql.collinearity(...)": "collin.fnc",
    "ql.vif(model)": "check_collinearity",
    "ql.bootstrap(model)": "boot bootMer Boot",
    "ql.power(model)": "powerSim powerCurve",
    "ql.model_table(model)": "modelsummary texreg stargazer tab_model xtable gamtabs compareCoefs",
    "ql.residual_acf(model)": "acf acf_resid start_value_rho",
    "ql.smooth_difference(model, ...)": "plot_diff get_difference difference_smooths plot_diff2",
    "ql.smooth_derivative(model, ...)": "derivatives",
    "model.k_check()": "gam.check k.check",
    "model.robust()": "vcovHC vcovCL coeftest robcov",
    "model.glance()": "AIC BIC logLik deviance",
    "model.var_corr()": "VarCorr",
    "model.is_singular": "isSingular check_singularity",
    "model.residuals()": "resid rstandard rstudent",
    "model.simulated_residuals()": "simulateResiduals plotResiduals plotQQunif",
    "forest.importance()": "varimp importance varImpPlot",
    "ql.random_forest(formula, data)": "ranger",
    "ql.nnet(formula, data, size=[4, 3])": "neuralnet",
    "ql.knn(formula, data, k=5)": "knn3 kknn knn.cv",
    "ql.performance(model).aic_c": "AICc",
    "ql.ndl(formula, data)": "ndlClassify",
    "ql.agreement(ratings)": "kappa2 kappam.fleiss kripp.alpha cohen.kappa agree",
    "ql.rater_icc(ratings), or ql.icc(model)": "ICC",
    "ql.cor_matrix(table)": "rcorr corr.test cor corrplot corrgram",
    "ql.xtabs(formula, data)": "table ftable",
    "ql.read_table(path)": "read.csv read.csv2 read.delim read_tsv readRDS read_excel",
    "ql.prcomp(x)": "princomp PCA",
    "ql.kmo(x)": "cortest.bartlett",
    'ql.prcomp(x, scale=True).plot(which="scree")': "scree screeplot fviz_eig",
    "ql.ca(counts)": "corres.fnc corresp",
    "ql.mca(x)": "mjca",
    'ql.dist(x, "gower")': "daisy",
    'ql.dist(x, "bray")': "vegdist",
    "ql.iso_mds(d)": "metaMDS smacofSym",
    "ql.tsne(d)": "Rtsne",
    "ql.plot.histogram": "hist",
    "ql.plot.box": "boxplot",
    "ql.plot.scatter": "xyplot",
    "ql.plot.qq": "qqnorm",
    "ql.plot.mosaic": "mosaicplot mosaic",
    'contrasts={"f": "sum"} in the call that fits the model': "contrasts contr contr.sum",
}
_METHODS = "summary coef vcov confint fitted residuals predict simulate update fixef ranef nobs"
INSTEAD |= {f"model.{name}{'' if name == 'nobs' else '()'}": name for name in _METHODS.split()}
_METHODS = "tidy augment posterior_epred posterior_linpred posterior_predict prior_summary"
INSTEAD |= {f"model.{name}()": name for name in _METHODS.split()}


class UnknownName(QuantlingError, AttributeError):
    """It is an AttributeError too, for `hasattr` and for imports."""


def _folded(name: str) -> str:
    return name.casefold().replace("_", "").replace(".", "")


def unknown_name(name: str, public: Collection[str]) -> UnknownName:
    known = {_folded(own): f"ql.{own}" for own in sorted(public)}  # functions follow classes
    known |= {_folded(r): ours for ours, names in INSTEAD.items() for r in names.split()}
    begun = [f"ql.{own}" for own in public if own.startswith(f"{name}_")]  # ql.t.test asks for t
    nearest = difflib.get_close_matches(_folded(name), known, n=1, cutoff=0.82)
    if _folded(name) in known:
        hint = f"Use {known[_folded(name)]}."
    elif begun:
        hint = f"R's dots are underscores here: {listing(begun)}."
    else:
        hint = f"Did you mean {known[nearest[0]]}?" if nearest else "dir(ql) lists the names."
    error = UnknownName(f"quantling has no {name!r}. {hint}")
    error.name = error.obj = None  # or Python adds a guess of its own
    return error
