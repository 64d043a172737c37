"""The classes that a saved file may hold, and what is kept of each.

A dataclass or a named tuple is kept as its fields, a data frame as its table and `_metadata`, and
any other object as its attributes, less the cached properties. No `__init__` of ours runs on
loading. A class that would keep something else has two methods: `_saved_state(self)`, which
returns a dict, and the class method `_from_saved(cls, state)`.
"""

from __future__ import annotations

import dataclasses
from functools import cached_property
from importlib import import_module
from typing import Any

import pandas as pd

from quantling.core.errors import FileError

State = dict[str, Any]

# Files hold the names on the left, which never change. When a class moves or is renamed, change
# the right. When its fields change, add a step to migration.py.
CLASSES = {
    # core
    "factor": "core.factors.Factor",
    "labelled_matrix": "core.sparse.LabelledMatrix",
    "data_set_entry": "datasets.entries.DataSetEntry",
    "result_frame": "core.result_frame.ResultFrame",
    "result_series": "core.result_frame.ResultSeries",
    # what a formula learns from its data
    "polynomials": "formula.functions.bases.Polynomials",
    "smooth_basis": "formula.smooths.bases.SmoothBasis",
    "cubic_spline": "formula.smooths.splines.CubicSpline",
    "p_spline": "formula.smooths.splines.PSpline",
    "level_deviations": "formula.smooths.splines.Deviations",
    "spherical_spline": "formula.smooths.splines.SphericalSpline",
    "thin_plate_spline": "formula.smooths.splines.ThinPlateSpline",
    # models
    "description": "models.description.Description",
    "estimate": "models.estimate.Estimate",
    "lm": "models.regression.lm.LinearModel",
    "glm": "models.regression.glm.GeneralisedModel",
    "lmer": "models.mixed.lmer.LinearMixedModel",
    "glmer": "models.mixed.glmer.GeneralisedMixedModel",
    "gam": "models.additive.model.AdditiveModel",
    "gam_part": "models.additive.part.AdditivePart",
    "gam_posterior": "models.additive.posterior.Posterior",
    "brm": "models.bayes.model.BayesianModel",
    "brm_mixed": "models.bayes.model.BayesianMixedModel",
    "brm_part": "models.bayes.result.draws.BayesianPart",
    "model_part": "models.part.ModelPart",
    "model_summary": "models.summary.Summary",
    "aov": "models.designs.aov.Aov",
    "aov_strata": "models.designs.stratified_model.StratifiedModel",
    "lm_list": "models.designs.lm_list.LmList",
    "segmented": "models.breakpoints.model.SegmentedModel",
    "break_test": "models.breakpoints.break_test.BreakTest",
    "segmented_summary": "models.breakpoints.model.SegmentedSummary",
    "quasi_f": "models.designs.quasi_f.QuasiF",
    # htest
    "rater_icc": "htest.rater_icc.RaterIcc",
    "cor_matrix": "htest.cor_matrix.CorrelationMatrix",
    "pairwise_tests": "htest.pairwise.PairwiseTests",
    "cfa": "htest.counts.cfa.Configurations",
    "manova": "htest.manova.Manova",
    "htest": "htest.result.HTest",
    "table_test": "htest.result.TableTest",
    # multivariate
    "agnes": "multivariate.cluster.agnes.AgglomerativeTree",
    "prcomp": "multivariate.ordination.prcomp.PrincipalComponents",
    "prcomp_summary": "multivariate.ordination.prcomp.ComponentImportance",
    "ca": "multivariate.ordination.ca.Correspondence",
    "mca": "multivariate.ordination.ca.MultipleCorrespondence",
    "dist": "multivariate.distance.dist_class.Dist",
    "diana": "multivariate.cluster.diana.DivisiveTree",
    "tsne": "multivariate.ordination.tsne.NeighbourMap",
    "factanal": "multivariate.factors.result.FactorAnalysis",
    "kmo": "multivariate.factors.kmo.SamplingAdequacy",
    "nj": "multivariate.phylo.nj.UnrootedTree",
    "cmdscale": "multivariate.ordination.cmdscale.ClassicalMap",
    "kmeans": "multivariate.cluster.kmeans.KMeans",
    "pam": "multivariate.cluster.pam.Medoids",
    "mantel": "multivariate.distance.mantel.MantelTest",
    "cluster_profile": "multivariate.cluster.cluster_profile.ClusterProfile",
    "silhouette": "multivariate.cluster.silhouette.Silhouette",
    "nj_boot": "multivariate.phylo.nj_boot.BootstrappedTree",
    "split_tally": "multivariate.phylo.nj_boot.Tally",
    "nonmetric_mds": "multivariate.ordination.mds.StressMap",
    "pvclust": "multivariate.cluster.pvclust.SupportedTree",
    "hclust": "multivariate.cluster.hclust.Tree",
    "compare_clusters": "multivariate.cluster.compare_clusters.ClusterAgreement",
    "choose_k": "multivariate.cluster.choose_k.ClusterCounts",
    "boruta": "classify.boruta.Boruta",
    # inference
    "boxcox": "inference.diagnostics.boxcox.BoxCox",
    "mice": "inference.imputation.mice.Imputations",
    "pool": "inference.imputation.pool.PooledEstimates",
    "bayes_factor": "inference.posterior.bridge_sampling.BayesFactor",
    "bridge_sampler": "inference.posterior.bridge_sampling.MarginalLikelihood",
    "loo": "inference.posterior.loo.Loo",
    "loo_compare": "inference.posterior.loo.LooComparison",
    "pp_check": "inference.posterior.pp_check.PredictiveCheck",
    "prior_sensitivity": "inference.posterior.prior_sensitivity.PriorSensitivity",
    "posterior_table": "inference.posterior.results.PosteriorTable",
    "collinearity": "inference.diagnostics.collinearity.Collinearity",
    "effects": "inference.means.effects.TermEffects",
    "fastbw": "inference.testing.fastbw.BackwardElimination",
    "simplify_random": "inference.testing.ranova.RandomSimplification",
    "means_and_contrasts": "inference.means.emmeans.MeansAndContrasts",
    "factor_weights": "inference.averages.factor_weights.FactorWeights",
    "analytic_power": "inference.refits.analytic_power.AnalyticPower",
    "robust_fit": "models.regression.robust.RobustFit",
    "estimates": "inference.means.estimates.Estimates",
    "re_pca": "inference.diagnostics.re_pca.RandomEffectComponents",
    "residual_acf": "inference.diagnostics.residual_acf.ResidualAcf",
    "influence": "inference.diagnostics.influence.Influence",
    "tukey_hsd": "inference.means.tukey_hsd.TukeyTable",
    "power": "inference.refits.power.PowerAnalysis",
    "bootstrap": "inference.refits.bootstrap.Bootstrap",
    "response_scale": "inference.means.scales.Scale",
    "pentrace": "inference.diagnostics.pentrace.PenaltyTrace",
    "smooth_difference": "inference.means.smooth_difference.SmoothDifference",
    "smooth_surface": "inference.means.smooth_difference.PredictedSurface",
    "fit_measures": "inference.results.FitMeasures",
    "tested_at_zero": "inference.results.AtZero",
    "statsmodels_fit": "inference.adapters.statsmodels_fit.StatsmodelsFit",
    "statsmodels_likelihood_fit": "inference.adapters.statsmodels_fit.StatsmodelsLikelihoodFit",
    "patsy_design": "inference.adapters.patsy_design.PatsyDesign",
    "patsy_variable": "inference.adapters.patsy_design.PatsyVariable",
    "result_table": "inference.results.ResultTable",
    "anova": "inference.results.AnovaTable",
    # classify
    "ctree": "classify.trees.ctree.ConditionalTree",
    "rpart": "classify.trees.rpart.CartTree",
    "cforest": "classify.trees.cforest.ConditionalForest",
    "random_forest": "classify.trees.random_forest.RandomForest",
    "lda": "classify.lda.LinearDiscriminant",
    "knn": "classify.knn.NearestNeighbours",
    "svm": "classify.svm.SupportVectorMachine",
    "nnet": "classify.nnet.NeuralNetwork",
    "ndl": "classify.ndl.DiscriminativeLearner",
    "mupdar": "classify.mupdar.Mupdar",
    "partial_dependence": "classify.partial_dependence.PartialDependence",
    "cross_validation": "classify.cross_validate.CrossValidation",
    # corpora
    "corpus": "corpus.api.Corpus",
    "coding": "corpus.coding.result.Coding",
    "concordance": "corpus.query.concordance.Concordance",
    # measures of corpora
    "growth": "corpus.measures.vocabulary.growth.VocabularyGrowth",
    "group_counts": "corpus.measures.matrices.GroupCounts",
    "lnre": "corpus.measures.vocabulary.lnre.LnreModel",
    "richness_test": "corpus.measures.vocabulary.compare_richness.RichnessTest",
    "lsa": "corpus.measures.lsa.SemanticSpace",
    "spectrum": "corpus.measures.vocabulary.spectrum.Spectrum",
    "zipf": "corpus.measures.vocabulary.spectrum.ZipfFit",
    # diachrony
    "isie": "diachrony.isie.SequentialIntervals",
    "time_series": "diachrony.series.TimeSeries",
    "vnc": "diachrony.vnc.NeighbourTree",
    # dialect
    "atlas": "dialect.atlas.Atlas",
    "geography": "dialect.files.geography.Geography",
    "coclusters": "dialect.clusters.cocluster.CoClusters",
    "dialect_map": "dialect.maps.dialect_map.DialectMap",
    "atlas_responses": "dialect.sites.responses.Responses",
    "stable_clusters": "dialect.clusters.stable_clusters.StableClusters",
    "alignment": "dialect.words.string_distance.Alignment",
    # reporting
    "table_section": "reporting.layout.Section",
    "table_layout": "reporting.layout.TableLayout",
    "model_block": "reporting.tables.model_rows.ModelBlock",
    "model_row_key": "reporting.tables.model_rows.Key",
    "model_row": "reporting.tables.model_rows.Row",
    "report": "reporting.prose.phrases.Report",
    "model_table": "reporting.tables.model_table.ModelTable",
}
_NAMES = {f"quantling.{path}": name for name, path in CLASSES.items()}


def name_of(cls: type) -> str | None:
    return _NAMES.get(f"{cls.__module__}.{cls.__qualname__}")


def class_named(name: str) -> Any:
    if name not in CLASSES:
        raise FileError(f"It holds a {name[:50]!r}, which this release lacks. Upgrade quantling.")
    module, _, attribute = CLASSES[name].rpartition(".")
    return getattr(import_module(f"quantling.{module}"), attribute)


def declared_fields(cls: Any) -> list[str] | None:
    """Return the fields that a class keeps, if one can tell without an object."""
    if hasattr(cls, "_saved_state"):
        return None
    if issubclass(cls, pd.DataFrame):
        return ["frame", *_extras(cls)]
    if dataclasses.is_dataclass(cls):
        return [field.name for field in dataclasses.fields(cls)]
    return list(cls._fields) if issubclass(cls, tuple) else None


def defaults(cls: Any) -> State:
    """Return the plain defaults of a record, which a file from before those fields gets."""
    if issubclass(cls, tuple):
        return dict(getattr(cls, "_field_defaults", {}))
    fields = dataclasses.fields(cls) if dataclasses.is_dataclass(cls) else ()
    return {own.name: own.default for own in fields if own.default is not dataclasses.MISSING}


def _extras(frame_class: Any) -> list[str]:
    return list(frame_class._metadata)


def state_of(value: Any) -> State:
    cls = type(value)
    if hasattr(cls, "_saved_state"):
        return value._saved_state()
    if issubclass(cls, pd.DataFrame):
        return {"frame": pd.DataFrame(value)} | {key: getattr(value, key) for key in _extras(cls)}
    if (fields := declared_fields(cls)) is not None:
        return {field: getattr(value, field) for field in fields}
    return {
        key: item
        for key, item in vars(value).items()
        if not isinstance(getattr(cls, key, None), cached_property)
    }


def build(name: str, state: State) -> Any:
    cls = class_named(name)
    if hasattr(cls, "_from_saved"):
        return cls._from_saved(state)
    fields = declared_fields(cls)
    if fields is None:  # no attribute may take the place of a method
        odd = {key for key in state if key.startswith("__") or callable(getattr(cls, key, None))}
    else:
        state = defaults(cls) | state
        odd = state.keys() ^ fields
    if odd:
        raise FileError(f"Its {name} lacks or should not have {', '.join(sorted(odd))[:200]}.")
    if issubclass(cls, tuple):
        return cls(**state)
    value = cls(state.pop("frame")) if issubclass(cls, pd.DataFrame) else object.__new__(cls)
    for key, item in state.items():
        object.__setattr__(value, key, item)
    return value
