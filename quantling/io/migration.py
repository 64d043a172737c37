"""Open what earlier releases stored. All knowledge of old names and old fields is in this module.

Format 0 is a pickle of release 0.1 or 0.2, which names each class by the module that then held
it. `install` lets `pickle.load` find those names. `import quantling` runs it, so everything that
is slow to import is imported where it is needed.

To change the fields of a stored class, raise FORMAT (once in a release) and add a `step`.
"""

from __future__ import annotations

import sys
from collections import namedtuple
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import TYPE_CHECKING, Any

from quantling.core.doubt import Doubt
from quantling.core.result import Result

if TYPE_CHECKING:
    import pandas as pd

    from quantling.io.classes import State

    Step = Callable[[State], object]

FORMAT = 1
_STEPS: dict[tuple[int, str], Step] = {}


def step(version: int, *names: str) -> Callable[[Step], Step]:
    """Declare a function that takes the fields of these classes from `version` to the next.

    It also serves their subclasses, before any step of their own. It returns the new fields, or a
    finished object. The objects within the fields are up to date already.
    """

    def declare(function: Step) -> Step:
        _STEPS.update({(version, name): function for name in names})
        return function

    return declare


def old_doubts(messages: Iterable[str]) -> tuple[Doubt, ...]:
    """Make doubts of the plain text that format 0 held. Any field named `doubts` gets this."""

    def code(message: str) -> str:
        return next((code for words, code in _OLD_WORDINGS.items() if words in message), "other")

    return tuple(Doubt(code(message), message) for message in messages if message)


# Steps for models


def _old_call(fields: State) -> Any:
    """Rebuild a call from the lists and arrays that stood for its tables."""
    from quantling.models.specification import Specification

    given = {name: _old_value(value) for name, value in fields.items()}
    given.setdefault("centres_slopes", False)
    given.setdefault("mixes_lines", False)
    if given["function"] == "segmented":
        given["options"] = {"family": "gaussian", "link": None} | given["options"]
    return Specification(**given)


def _old_value(plain: tuple[Any, ...]) -> Any:
    import pandas as pd

    from quantling.io.values import KINDS

    match plain:
        case "frame", columns, index, names:
            frame = pd.DataFrame(dict(enumerate(map(_old_value, columns))), index=_old_value(index))
            return frame.set_axis(_old_value(names), axis="columns")
        case "series", values, index:
            return pd.Series(_old_value(values), index=_old_value(index))
        case "index", int(length), [name]:
            return pd.RangeIndex(length, name=name)
        case "index", [values], [name]:
            return pd.Index(_old_value(values), name=name, tupleize_cols=False)
        case "index", levels, names:
            return pd.MultiIndex.from_arrays(list(map(_old_value, levels)), names=names)
        case "factor", codes, levels, ordered:
            return pd.Categorical.from_codes(codes, _old_value(levels), ordered)
        case "array", values, "str" | "string" as dtype:
            return KINDS["text"].build(values, dtype != "str")
        case "array", values, dtype:
            return pd.array(values, dtype=dtype)
        case "dict", items:
            return {key: _old_value(item) for key, item in items.items()}
        case "as is", values if str(getattr(values, "dtype", "")) == "object":
            # Dates that were held as objects were then fitted as a factor.
            if values.ndim == 1 and pd.api.types.infer_dtype(values) in ("date", "datetime"):
                return pd.Series(values).map(str, na_action="ignore").astype("category").array
    return plain[1]


def _model(version: int, fields: State) -> Any:
    """A model's pickle held its call and its data, so it is fitted again as it was then."""
    from quantling.models.breakpoints.model import fit_segmented
    from quantling.models.designs.aov import fit_aov
    from quantling.models.designs.lm_list import fit_groups
    from quantling.models.engines import fit_call

    call = _old_call(fields)
    others = {"segmented": fit_segmented, "aov": fit_aov, "lm_list": fit_groups}
    return others.get(call.function, fit_call)(call)  # type: ignore[operator]


# Steps for htest and multivariate


@step(0, "cmdscale", "factanal", "kmeans", "nj_boot", "nonmetric_mds", "pvclust")
def _note_as_doubts(old: State) -> State:
    return old | {"doubts": old_doubts(old["note"].splitlines())}


# Steps for inference and reporting


@step(0, "anova")
def _anova(old: State) -> State:
    doubts = []
    for doubt in old["doubts"]:
        words = doubt.split()
        models = (
            [f"Model {words[1]}", f"Model {words[7][:-1]}"] if doubt.code == "not_nested" else 0
        )
        doubts.append(Doubt(doubt.code, doubt, models=models) if models else doubt)
    return old | {"at_zero": (), "doubts": tuple(doubts)}


@step(0, "fit_measures")
def _fit_measures(old: State) -> State:
    notes = tuple(note for note in old["notes"] if "_fixed" not in note)
    return old | {"formula": old["title"].partition(" of ")[2], "notes": notes}


@step(0, "bootstrap")
def _bootstrap(old: State) -> State:
    return old | {"formula": old["title"].partition(" bootstrap of ")[2]}


@step(0, "power")
def _power(old: State) -> State:
    formula = old["title"].removeprefix(f"Power for {old['term']} in ")
    assumed = old["notes"][0].partition(". Each row")[0].removeprefix("The true effect is ")
    return old | {"formula": formula, "assumed": assumed, "meaning": ""}


@step(0, "tukey_hsd")
def _tukey_hsd(old: State) -> State:
    level, *scale = old["notes"]
    return old | {
        "formula": old["title"].partition("\nModel: ")[2],
        "level": float(level.rpartition(" ")[2][:-1]),
        "scale": "".join(scale).removeprefix("Differences are on the ").removesuffix(" scale."),
    }


@step(0, "estimates")
def _estimates(old: State) -> State:
    return (
        {"covariance": None}
        | old
        | {"var": old["title"].rpartition(" in ")[2] if old["kind"] == "trends" else ""}
    )


@step(0, "response_scale")
def _response_scale(old: State) -> State:
    return old | {"is_odds": "odds" in old["name"]}


# Steps for classify


def _classifier_of_format_0(version: int, fields: State, learned: object) -> object:
    """Those pickles had versions of their own, and held the whole call and what was learned."""
    from dataclasses import replace

    import pandas as pd

    from quantling.io import classes

    call = _old_call(fields)
    if version < 2 and call.function in ("ctree", "rpart", "cforest", "random_forest"):
        call = replace(call, options=call.options | {"na_action": "omit"})
    model = classes.class_named(call.function)(call, None if call.function == "lda" else learned)
    model.class_values = pd.Index(model.classes)
    return model


def mackay_start(deviance: Any, layout: Any, fixed: Any) -> tuple[Any, Any]:
    """Start as the mixed models of format 0 did, so that their last digits stay what they were.

    That is a step which scales Σ to the spread of the estimated effects (MacKay 1992).
    """
    import numpy as np
    from scipy.linalg.lapack import dsyev

    layout.slack = 0.1
    state = deviance.evaluate(layout.point(fixed, layout.identity * 0.7), None, 0.1)
    if not np.isfinite(state.value):
        return state.point, state
    slopes, change = deviance.gradient(state), layout.identity.copy()
    for block in ((span, span) for span in layout.blocks):
        sizes, axes, _ = dsyev(slopes.effective_levels[block] + 1e-3 * change[block])
        root = axes / np.sqrt(np.maximum(sizes, 1e-3)) @ axes.T
        sizes, axes, _ = dsyev(root @ slopes.spherical[block] @ root)
        change[block] = axes * np.sqrt(np.maximum(1 - sizes, 0.01))
    trial = deviance.evaluate(layout.point(fixed, state.point.factor @ change), state, 0.1)
    state = trial if trial.value < state.value else state
    return state.point, state


def shuffle_in_turn(cells: Any, generator: Any) -> Any:
    """Shuffle as the forests of format 0 did, so that their importance stays what it was.

    This is Fisher and Yates's shuffle from the inside out, within each cell.
    """
    import numpy as np

    donors, members = list(range(len(cells))), dict[int, list[int]]()
    draws = generator.random(len(cells)).tolist()
    for row, (cell, draw) in enumerate(zip(cells.tolist(), draws, strict=True)):
        (own := members.setdefault(cell, [])).append(row)
        other = own[-1 - int(draw * len(own))]
        donors[row], donors[other] = donors[other], donors[row]
    return np.array(donors, np.intp)


# Steps for corpora


def _pickled_corpus(file: bytes) -> object:
    return revive("corpus", FORMAT, {"file": file})


def corpus_metadata(old: State) -> pd.DataFrame:
    """Rebuild the metadata that a saved corpus of format 1 describes in its header."""
    import pandas as pd

    ids = _corpus_column(old["ids"]).rename("doc")
    columns = {name: _corpus_column(column) for name, column in old["columns"].items()}
    return pd.DataFrame({name: pd.Series(x, ids, x.dtype) for name, x in columns.items()}, ids)


def _corpus_column(old: State) -> pd.Index:
    import datetime

    import pandas as pd

    from quantling.io.values import KINDS

    if (kind := old["type"]) == "factor":
        levels = _corpus_column(old["levels"])
        return pd.Index(pd.Categorical.from_codes(old["codes"], levels, old["ordered"]))
    if kind == "interval":
        left, right = _corpus_column(old["left"]), _corpus_column(old["right"])
        return pd.IntervalIndex.from_arrays(left, right, old["closed"])
    if kind == "date":
        days = [text and datetime.date.fromisoformat(text[:10]) for text in old["values"]]
        return pd.Index(days, dtype=object)
    if kind in ("str", "string", "string[pyarrow]", "large_string[pyarrow]"):
        texts: Any = KINDS["text"].build(old["values"], kind != "str")
        return pd.Index(texts, dtype=texts.dtype)
    return pd.Index(pd.array(old["values"], dtype=kind), dtype=kind)


# Steps for measures of corpora, and diachrony


# Steps for dialect


# Words that told a doubt of format 0, and the code that it has now.
_OLD_WORDINGS: dict[str, str] = {
    # models
    "There is separation": "separation",
    "The fit is essentially perfect": "perfect_fit",
    "The fit is perfect": "perfect_fit",
    "so there are no standard errors": "no_standard_errors",
    "The fit did not converge": "not_converged",
    "The fit is singular": "singular",
    # htest and multivariate
    # inference
    "has no finite optimum or did not reach it": "no_optimum",
    "is not part of model": "not_nested",
    "refits failed, which may bias": "failed_refits",
    # others
    "so this model does not suit the data": "parameter_at_edge",
    "set no bound on the population": "unbounded_population",
    "The texts differ in length": "unequal_lengths",
}

# Each name that a pickle of format 0 can hold. It stands for a name in classes.py, or for a
# function that takes the old function's arguments. A class that has gone keeps its entry: its
# objects then hold their old fields as attributes, for a step to read.
OLD_NAMES: dict[str, str | Callable[..., object]] = {
    # core
    "core.sparse.LabelledMatrix": "labelled_matrix",
    "datasets.entries.Entry": "data_set_entry",
    # models
    "models.storage.restore": _model,
    "models.storage.restore_summary": lambda model: model.summary(),
    "models.designs.pickles.restore": _model,
    "models.designs.pickles.restore_model": lambda *stored: _model(*stored).model,
    "models.breakpoints.evidence.BreakTest": "break_test",
    "models.breakpoints.model.SegmentedSummary": "segmented_summary",
    "models.designs.subjects_items.QuasiF": "quasi_f",
    # htest
    "htest.configurations.Configurations": "cfa",
    "htest.multivariate_means.Manova": "manova",
    "htest.outcome.HTest": "htest",
    "htest.outcome.TableTest": "table_test",
    # multivariate
    "multivariate.components.Components": "prcomp",
    "multivariate.components.Importance": "prcomp_summary",
    "multivariate.correspondence.Correspondence": "ca",
    "multivariate.correspondence.MultipleCorrespondence": "mca",
    "multivariate.distances.Dist": "dist",
    "multivariate.divisive.DivisiveTree": "diana",
    "multivariate.embedding.NeighbourMap": "tsne",
    "multivariate.factor_analysis.Factors": "factanal",
    "multivariate.joining.UnrootedTree": "nj",
    "multivariate.maps.ClassicalMap": "cmdscale",
    "multivariate.means.KMeans": "kmeans",
    "multivariate.medoids.Medoids": "pam",
    "multivariate.permutation.MantelTest": "mantel",
    "multivariate.profiles.ClusterProfile": "cluster_profile",
    "multivariate.silhouettes.Silhouette": "silhouette",
    "multivariate.splits.BootstrappedTree": "nj_boot",
    "multivariate.splits.Tally": "split_tally",
    "multivariate.stress.StressMap": "nonmetric_mds",
    "multivariate.support.SupportedTree": "pvclust",
    "multivariate.trees.Tree": "hclust",
    "multivariate.validation.ClusterAgreement": "compare_clusters",
    "multivariate.validation.ClusterCounts": "choose_k",
    # inference
    "inference.collinear.Collinearity": "collinearity",
    "inference.displays.Effects": "effects",
    "inference.elimination.Elimination": "fastbw",
    "inference.estimates.Estimates": "estimates",
    "inference.fit_measures.Components": "re_pca",
    "inference.influential.Influence": "influence",
    "inference.marginal.TukeyTable": "tukey_hsd",
    "inference.planning.Power": "power",
    "inference.resampling.Bootstrap": "bootstrap",
    "inference.scales.Scale": "response_scale",
    "inference.shrinkage.Shrinkage": "pentrace",
    "inference.surfaces.Difference": "smooth_difference",
    "inference.surfaces.Surface": "smooth_surface",
    "inference.table.Measures": "fit_measures",
    "inference.table.Table": "result_table",
    "inference.table.Tests": "anova",
    # classify
    "classify.base.restore": _classifier_of_format_0,
    "classify.dependence.PartialDependence": "partial_dependence",
    "classify.folds.CrossValidation": "cross_validation",
    # corpora
    "corpus.api.restore": _pickled_corpus,
    "corpus.query.concordance.Concordance": "concordance",
    # measures of corpora
    "corpus.measures.diversity.Growth": "growth",
    "corpus.measures.matrices.GroupCounts": "group_counts",
    "corpus.measures.rare_events.Lnre": "lnre",
    "corpus.measures.richness.RichnessTest": "richness_test",
    "corpus.measures.semantic.SemanticSpace": "lsa",
    "corpus.measures.spectra.Spectrum": "spectrum",
    "corpus.measures.spectra.Zipf": "zipf",
    # diachrony
    "diachrony.projections.Projections": "isie",
    "diachrony.series.Series": "time_series",
    "diachrony.stages.NeighbourTree": "vnc",
    # dialect
    "dialect.atlas.Atlas": "atlas",
    "dialect.geography.Geography": "geography",
    "dialect.groups.CoClusters": "coclusters",
    "dialect.maps.Map": "dialect_map",
    "dialect.responses.Responses": "atlas_responses",
    "dialect.stability.StableClusters": "stable_clusters",
    "dialect.strings.Alignment": "alignment",
    # reporting
    "reporting.layout.Section": "table_section",
    "reporting.layout.Table": "table_layout",
    "reporting.model_rows.Block": "model_block",
    "reporting.model_rows.Key": "model_row_key",
    "reporting.model_rows.Row": "model_row",
    "reporting.prose.phrases.Report": "report",
    "reporting.side_by_side.ModelTable": "model_table",
}
_OLD_TUPLES = {
    "table_section": "heading rows",
    "model_row_key": "part rank response term",
    "model_row": "label numbers cells",
}


def revive(name: str, version: int, state: State) -> object:
    """Make an object of today from the fields that it had in some format."""
    from quantling.io import classes

    lineage = [name]
    if version < FORMAT and name in classes.CLASSES:
        lineage = list(filter(None, map(classes.name_of, classes.class_named(name).mro()[::-1])))
    for key in ((then, each) for then in range(version, FORMAT) for each in lineage):
        changed = _STEPS[key](state) if key in _STEPS else state
        if not isinstance(changed, dict):
            return changed
        state = changed
    if version < FORMAT and name not in classes.CLASSES:
        vars(remains := _stand_in(name)()).update(state)
        return remains
    if version == 0 and (fields := classes.declared_fields(classes.class_named(name))):
        # Those pickles held cached values too, and many classes had no doubts yet.
        state = {key: item for key, item in ({"doubts": ()} | state).items() if key in fields}
    return classes.build(name, state)


def set_old_state(result: Result, state: State) -> None:
    """Fill the empty result that a pickle of format 0 has made."""
    if name := _old_name(result):
        revived = _revived(name, state)
        object.__setattr__(result, "__class__", type(revived))
        state = vars(revived)
    vars(result).update(state)


def _old_name(value: object) -> str | None:
    from quantling.io import classes

    return vars(type(value)).get("_stands_for") or classes.name_of(type(value))


def _revived(name: str, state: State) -> object:
    state = {key: _brought_up(value) for key, value in state.items()}
    if "doubts" in state:
        state["doubts"] = old_doubts(state["doubts"])
    return revive(name, 0, state)


def _brought_up(value: Any) -> object:
    """Revive the helper objects within a field. A result has seen to itself."""
    if type(value) in (list, tuple):
        return type(value)(map(_brought_up, value))
    if type(value) is dict:
        return {_brought_up(key): _brought_up(item) for key, item in value.items()}
    if isinstance(value, Result) or hasattr(value, "iloc") or not (name := _old_name(value)):
        return value
    return _revived(name, value._asdict() if hasattr(value, "_asdict") else vars(value))


@cache
def _stand_in(name: str) -> type:
    if name in _OLD_TUPLES:
        return type(name, (namedtuple("Old", _OLD_TUPLES[name]),), {"_stands_for": name})
    # As a result, it can turn into any other.
    methods = {"__str__": object.__repr__, "tidy": None, "_stands_for": name}
    return type(name, (Result,), methods)


def _old_attribute(path: str) -> object:
    from quantling.io import classes

    if callable(now := OLD_NAMES[path]):
        return now
    is_kept = now in classes.CLASSES and now not in _OLD_TUPLES
    return classes.class_named(now) if is_kept else _stand_in(now)


class _OldModules:
    """A finder that gives a module its old names, and makes up the module if it has gone."""

    def __init__(self) -> None:
        paths = [f"quantling.{path}".split(".") for path in OLD_NAMES]
        self._modules = {".".join(path[:-1]) for path in paths}
        self._packages = {".".join(path[:k]) for path in paths for k in range(2, len(path) - 1)}

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name not in self._modules and name not in self._packages:
            return None
        others = (finder for finder in sys.meta_path if not isinstance(finder, _OldModules))
        specs = (finder.find_spec(name, path, target) for finder in others)
        # A folder that holds only stale bytecode has a spec, but no loader.
        spec = next((s for s in specs if s and s.loader), None) or ModuleSpec(name, None)
        spec.loader = _Loader(spec.loader, name in self._packages)  # type: ignore[assignment]
        return spec


class _Loader:
    def __init__(self, real: Any, was_package: bool) -> None:
        self._real, self._was_package = real, was_package

    def __getattr__(self, name: str) -> object:
        return getattr(self._real, name)

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        if self._real:
            self._real.exec_module(module)
        own = vars(module).get("__getattr__")

        def find(name: str) -> object:
            if (path := f"{module.__name__}.{name}".partition(".")[2]) in OLD_NAMES:
                return _old_attribute(path)
            if own:
                return own(name)
            if name == "__path__" and self._was_package:
                return []
            raise AttributeError(f"module {module.__name__!r} has no attribute {name!r}")

        vars(module)["__getattr__"] = find


def install() -> None:
    sys.meta_path.insert(0, _OldModules())
