"""What every classifier must do."""

import pickle
from functools import partial
from inspect import signature
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import quantling as ql

FITS = {
    "ctree": partial(ql.ctree, alpha=0.9),
    "rpart": partial(ql.rpart, cp=0.001),
    "cforest": partial(ql.cforest, ntree=10),
    "random_forest": partial(ql.random_forest, ntree=10),
    "lda": ql.lda,
    "svm": ql.svm,
    "knn": partial(ql.knn, k=3),
    "deep": partial(ql.nnet, size=[3, 2], decay=0.1, maxit=2000),
    "nnet": partial(ql.nnet, size=2, decay=0.1, maxit=2000),
    "ndl": ql.ndl,
}
FORMULA = "choice ~ pos + cut(x, c(-9, 0, 9)) + I(year > 1975)"


@pytest.fixture(params=FITS)
def fit(request):
    return FITS[request.param]


def test_prints_tidies_and_leaves_its_input_alone(fit, trials, tmp_path):
    trials.loc[[0, 5], "choice"] = None
    before = trials.copy()
    model = fit(FORMULA, trials, subset="freq < 500")
    pd.testing.assert_frame_equal(trials, before)
    text = " ".join(str(model.summary()).split())
    assert "Predicting: choice, among NP, PP" in text
    assert "outside the subset; 2 rows with missing values" in text
    assert model.predict().index.equals(trials.query("freq < 500").dropna(subset="choice").index)
    model.write(tmp_path / "model.csv")
    assert list(pd.read_csv(tmp_path / "model.csv")) == list(model.tidy())
    assert model._repr_html_().startswith("<pre")


def test_new_data(fit, trials):
    model = fit(FORMULA, trials)
    new = trials[::-1].drop(columns="choice").set_axis(["same"] * 240)
    probabilities = model.predict(new, "probs")
    assert probabilities.to_numpy()[::-1] == pytest.approx(model.predict(type="probs").to_numpy())
    assert probabilities.sum(axis=1).to_numpy() == pytest.approx(1)
    gaps = model.predict({"pos": ["N", None, "V"], "x": [1, 1, None], "year": 1990})
    is_lost = model.function in ("lda", "svm", "knn", "nnet", "ndl")
    assert gaps.isna().tolist() == [False, is_lost, is_lost]
    alone = model.predict({"pos": [None], "x": 1, "year": 1990}, "probs")
    assert alone.isna().to_numpy().tolist() == [[is_lost] * 2]
    assert model.predict(trials[:0], "probs").shape == (0, 2)
    with pytest.raises(ql.QuantlingError, match=r"'Adj'.*Did you mean 'adj'"):
        model.predict({"pos": "Adj", "x": 1, "year": 1990})
    with pytest.raises(ql.QuantlingError, match="no column 'year'"):
        model.predict({"pos": "N", "x": 1})


def test_pickles_without_a_seed(fit, trials):
    model = fit(FORMULA, trials)
    loaded = pickle.loads(pickle.dumps(model))
    assert str(loaded) == str(model)
    pd.testing.assert_frame_equal(loaded.tidy(), model.tidy())
    pd.testing.assert_frame_equal(loaded.predict(type="probs"), model.predict(type="probs"))


def test_stored_models_still_open():
    stored = pickle.loads((Path(__file__).parent / "format1.pickle").read_bytes())
    assert [model.function for model, _ in stored] == [x for x in FITS if x not in ("knn", "deep")]
    for model, predictions in stored:
        assert model.predict().tolist() == predictions
        for again in (model, pickle.loads(pickle.dumps(model))):
            found = again.predict(model.frame.data)
            assert found.dropna().tolist() == predictions
            assert found.isna().sum() == 5
        assert "5 rows with missing values" in str(model)


def test_stored_trees_with_gaps_still_open():
    stored = pickle.loads((Path(__file__).parent / "format2.pickle").read_bytes())
    assert [model.function for model, _, _ in stored] == list(FITS)[:4]
    for model, fitted, anew in stored:
        assert model.predict().tolist() == pytest.approx(fitted)
        assert model.predict(model.frame.data).tolist() == pytest.approx(anew)


def test_gaps_in_a_subtracted_column_cost_no_rows(fit, trials):
    data = trials[["choice", "pos", "mode"]].assign(speaker=[None] * 100 + ["a", "b"] * 70)
    assert fit("choice ~ . - speaker", data).nobs == 240


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("choice ~ pos", {"subset": "choice == 'NP'"}, "choice has only one class, 'NP'"),
        ("~ pos", {}, "needs a response"),
        ("choice ~ 1", {}, "needs a predictor"),
        ("choice ~ pos + (1 | s)", {}, "no random terms"),
        ("choice ~ pos + offset(x)", {}, "no offset"),
        ("choice ~ pos - moed", {}, "Did you mean 'mode'"),
        ("cbind(k, n) ~ pos", {}, "one column"),
        ("choice ~ I(x * 1e200)", {}, "beyond"),
    ],
)
def test_bad_formulas(fit, trials, formula, options, message):
    with pytest.raises(ql.QuantlingError, match=message):
        fit(formula, trials, **options)


@pytest.mark.parametrize("bad", [-1, "many", float("nan"), [-3]])
@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("ctree", "na_action alpha minsplit minbucket minprob maxdepth"),
        ("rpart", "cp minsplit minbucket maxdepth xval"),
        ("cforest", "ntree mtry replace fraction workers"),
        ("random_forest", "nodesize"),
        ("lda", "prior"),
        ("svm", "kernel cost gamma degree epsilon"),
        ("nnet", "size decay maxit"),
        ("knn", "k"),
        ("ndl", "method"),
    ],
)
def test_bad_arguments_are_named(trials, name, arguments, bad):
    for argument in arguments.split():
        with pytest.raises(ql.QuantlingError, match=argument):
            FITS[name]("choice ~ pos", trials, **{argument: bad})


@pytest.mark.filterwarnings("ignore::quantling.QuantlingWarning")
@pytest.mark.parametrize("seed", range(8))
def test_tiny_data_give_a_model_or_a_named_error(fit, seed):
    generator, n = np.random.default_rng(seed), 2 + seed
    y = generator.integers(3, size=n)
    data = {"y": y if seed % 2 else y.astype(str), "f": generator.choice(["a", "b"], n), "x": 1.5}
    try:
        model = fit("y ~ f + x" if seed % 3 == 0 else "y ~ f", data)
    except ql.QuantlingError:
        return
    assert model.predict().notna().sum() == n
    assert "Predicting" in str(model)


def test_two_responses_are_not_summed(fit, trials):
    with pytest.raises(ql.QuantlingError, match=r"one response.*I\(log\(rt\) \+ y\)"):
        fit("log(rt) + y ~ pos", trials)


def test_a_sum_that_is_meant(trials):
    for response in ("I(x + y)", "x + 1"):
        assert ql.ctree(f"{response} ~ pos", trials).classes == ()


@pytest.mark.parametrize(
    ("name", "values", "code"),
    [
        ("svm", [0, 1], "numbers_as_classes"),
        ("lda", np.arange(8) / 3, "amounts_as_classes"),
        ("rpart", [*map(str, range(500, 511)), "n/a"], "text_as_classes"),
    ],
)
def test_a_response_that_may_be_of_another_kind(trials, name, values, code):
    with pytest.warns(ql.QuantlingWarning, match=r"factor\(z\)"):
        model = FITS[name]("z ~ pos", trials.assign(z=np.resize(values, 240)))
    assert [doubt.code for doubt in model.doubts] == [code]


@pytest.mark.parametrize(
    ("response", "kind"), [("z", bool), ("factor(z)", int), ("z", "category"), ("z", "boolean")]
)
def test_predictions_equal_the_response_as_the_data_hold_it(fit, trials, response, kind):
    data = trials.assign(z=(trials.pos == "N").astype(int).astype(kind))
    data.loc[0, "pos"] = "V" if data.pos[0] == "N" else "N"  # lda needs some overlap
    assert (fit(f"{response} ~ pos", data).predict() == data.z).sum() == 239


def test_true_is_one_in_a_prior(trials):
    assert ql.lda("I(y > 0) ~ x", trials, prior={1: 0.9, 0: 0.1}).prior["TRUE"] == 0.9


@pytest.mark.parametrize(("fitted", "given"), [(bool, int), (int, bool)])
def test_true_is_one_in_new_data(fit, trials, fitted, given):
    model = fit("choice ~ factor(z)", trials.assign(z=(trials.y > 0).astype(fitted)))
    one, other = (model.predict({"z": [kind(1), kind(0)]}, "probs") for kind in (fitted, given))
    pd.testing.assert_frame_equal(one, other)


def test_arrow_columns(fit, trials):
    pytest.importorskip("pyarrow")
    plain = trials.astype({"choice": str, "pos": str}).assign(late=trials.year > 1975)
    plain.loc[[3, 8], "pos"] = None
    arrow = plain.convert_dtypes(dtype_backend="pyarrow")
    seeded = partial(fit, seed=1) if "seed" in signature(fit).parameters else fit
    one, other = (seeded("choice ~ pos + late + cut(x, 2)", d) for d in (plain, arrow))
    assert str(one) == str(other) == str(pickle.loads(pickle.dumps(other)))
    assert one.predict(arrow).equals(other.predict(plain))
    assert str(one.partial_dependence("pos")) == str(other.partial_dependence("pos"))
    first, second = (ql.cross_validate(m, 2, "s", seed=1) for m in (one, other))
    assert str(first) == str(second)


def test_a_saved_model_holds_only_what_it_used_and_is_not_fitted_again(
    fit, trials, tmp_path, monkeypatch
):
    data = trials.assign(name="Anneke", word=trials.pos.astype(str).mask(trials.x > 1, "hidden"))
    model = fit("choice ~ word + I(scale(y) > 0)", data, subset="x <= 1")
    ql.save(model, tmp_path / "model.ql")
    monkeypatch.setattr(type(model), "_learn", None)
    loaded = ql.load(tmp_path / "model.ql")
    assert set(loaded.frame.data) == {"y", "choice", "word"}
    assert "hidden" not in repr(loaded.frame.memory) + repr(loaded.frame.data.to_dict())
    assert len(loaded.frame.data) == model.nobs
    assert loaded.predict(data.query("x <= 1")).equals(model.predict())


def test_a_saved_tree_keeps_the_place_of_a_rank_without_rows():
    ranks = pd.Categorical(list("abde") * 20, list("abcde"), ordered=True)
    tree = ql.rpart("y ~ rank", {"rank": ranks, "y": list("uuuv") * 20})
    loaded = pickle.loads(pickle.dumps(tree)).prune(0.02)
    assert loaded.predict({"rank": list("abcde")}).tolist() == list("uuuuv")
