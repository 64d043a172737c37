from collections import Counter

import numpy as np
import pandas as pd
import pytest

import quantling as ql
from quantling.classify.trees import breiman_importance, forests, growing
from quantling.classify.trees.nodes import SIZE
from quantling.classify.trees.shuffling import shuffle_within
from quantling.core.runtime import kernels

FORESTS = [ql.cforest, ql.random_forest]


@pytest.fixture(scope="module")
def proxy():
    cause, blur, noise, error = np.random.default_rng(1).normal(size=(4, 400))
    data = {"cause": cause, "proxy": cause + 0.4 * blur, "noise": noise}
    return pd.DataFrame(data | {"y": np.where(cause + 0.5 * error > 0, "a", "b")})


@pytest.mark.parametrize("kind", ["plain", "conditional"])
def test_importance_matches_partykit(trials, answers, kind):
    forest = ql.cforest("choice ~ x + y + pos", trials, ntree=1500, seed=1)
    # R's values are means over 400 random trees, with standard errors of up to 0.02.
    expected = pytest.approx(answers["importance"][kind], abs=0.04)
    assert forest.importance(kind == "conditional").to_dict() == expected


@pytest.mark.parametrize("grow", FORESTS)
def test_conditioning_discounts_a_proxy(proxy, grow):
    forest = grow("y ~ .", proxy, ntree=200, mtry=1, seed=1)
    plain, conditional = forest.importance(), forest.importance(conditional=True)
    assert list(plain.index) == ["cause", "proxy", "noise"]
    assert conditional["proxy"] < 0.4 * plain["proxy"]
    assert conditional.index[0] == "cause"


@pytest.mark.parametrize("grow", FORESTS)
def test_out_of_bag_predictions_do_not_flatter(proxy, grow):
    forest = grow("y ~ noise", proxy, ntree=100, seed=1)
    fair, flattering = ((forest.predict(oob=oob) == proxy["y"]).mean() for oob in (True, False))
    assert fair < 0.535 + 3 * 0.025  # the commoner class's share, and three standard errors
    assert flattering > fair + 0.05


@pytest.mark.parametrize("grow", FORESTS)
def test_a_seed_fixes_the_result_whatever_the_workers(trials, grow):
    one, three = (grow("y ~ x + pos + s", trials, ntree=60, seed=3, workers=k) for k in (1, 3))
    pd.testing.assert_series_equal(one.predict(oob=True), three.predict(oob=True), check_exact=True)
    pd.testing.assert_series_equal(one.importance(True), three.importance(True), check_exact=True)
    assert not one.predict().equals(one.update(seed=4).predict())


def test_one_tree_on_all_rows_is_a_ctree(trials):
    forest = ql.cforest("y ~ x + pos", trials, ntree=1, fraction=1, mtry=2)
    assert forest.predict().to_numpy() == pytest.approx(
        ql.ctree("y ~ x + pos", trials, alpha=1).predict()
    )
    assert forest.predict(oob=True).isna().all()
    assert "never out of bag: 240" in str(forest)
    with pytest.raises(ql.QuantlingError, match="out of bag"):
        forest.importance()


def test_shuffles_are_uniform_and_stay_within_cells():
    generator, rows, seen = np.random.default_rng(1), np.arange(5), Counter()
    for _ in range(6000):
        seen[tuple(shuffle_within(np.array([7, -9, 7, -9, 7]) << 40, generator))] += 1
    assert all((np.array(order) % 2 == rows % 2).all() and len(set(order)) == 5 for order in seen)
    assert list(seen.values()) == pytest.approx([500] * 12, abs=80)


def test_partial_dependence_is_the_mean_prediction(trials):
    forest = ql.cforest("choice ~ log(freq) + x + pos + mode", trials, ntree=20, seed=1)
    table = forest.partial_dependence("x", "pos", grid={"x": [-1, 1]}).tidy()
    assert len(table) == 2 * 3 * 2
    for x, pos, outcome, estimate in table.itertuples(index=False):
        direct = forest.predict(trials.assign(x=x, pos=pos), "probs")[outcome].mean()
        assert estimate == pytest.approx(direct)
    grid = forest.partial_dependence("freq", grid=5).tidy()["freq"]
    assert (grid.nunique(), grid.min(), grid.max()) == (
        5,
        trials["freq"].min(),
        trials["freq"].max(),
    )


@pytest.mark.parametrize("is_compiled", [False, True])
@pytest.mark.parametrize("classes", [0, 2, 4])
def test_an_unpruned_tree_splits_where_cart_does(classes, is_compiled, monkeypatch):
    monkeypatch.setattr(kernels, "WORTH_COMPILING", 0 if is_compiled else np.inf)
    for seed in range(8):
        rng = np.random.default_rng(seed)
        columns = {"x": rng.normal(size=600), "k": rng.integers(5, size=600)}
        columns |= {
            "few": rng.choice([*"abcdef"], 600),
            "many": rng.choice([*"ABCDEFGHIJKLM"], 600),
        }
        data = pd.DataFrame(columns).mask(rng.random((600, 4)) < 0.1 * (seed % 2))
        y = rng.normal(size=600) + rng.normal(size=7)[pd.factorize(data.few)[0]] * 0.3
        data["y"] = pd.qcut(y, classes).astype(str) if classes else y
        forest = ql.random_forest(
            "y ~ .", data, ntree=1, mtry=4, replace=False, fraction=1, nodesize=60
        )
        found, everything = forest._groves[0].tree, np.arange(forest.nobs)
        sample = forest._whole(forest._rules, everything)
        wanted = growing.grow(forest._data, sample, forest._rules._replace(most_levels=0)).tree
        pairs = {*zip(found.leaves(forest._x), wanted.leaves(forest._x), strict=True)}
        assert len(pairs) == found.is_leaf.sum() == wanted.is_leaf.sum() > 8
        sizes = np.bincount(found.leaves(forest._x), minlength=len(found.nodes))
        assert (sizes == found.nodes[:, SIZE])[found.is_leaf].all()


@pytest.mark.parametrize("is_compiled", [False, True])
@pytest.mark.parametrize("classes", [0, 3])
def test_importance_is_the_rise_in_loss_on_a_shuffled_table(classes, is_compiled, monkeypatch):
    monkeypatch.setattr(kernels, "WORTH_COMPILING", 0 if is_compiled else np.inf)
    monkeypatch.setattr(breiman_importance, "_AT_ONCE", 2)
    monkeypatch.setattr(
        forests, "shuffle_within", lambda cells, generator: np.arange(len(cells))[::-1]
    )
    rng = np.random.default_rng(classes)
    columns = {"x": rng.normal(size=900), "k": rng.integers(5, size=900)}
    data = pd.DataFrame(columns | {"word": pd.Categorical(rng.integers(90, size=900))})
    y = data.x + data.word.astype(int) % 3 + rng.normal(size=900)
    data = data.mask(rng.random((900, 3)) < 0.1)
    data["y"] = pd.qcut(y, classes).astype(str) if classes else y
    forest = ql.random_forest("y ~ .", data, ntree=1, seed=1)
    unseen = data[forest.predict(oob=True).notna()]

    def loss(table):
        found = forest.predict(table).to_numpy()
        return np.mean(found != unseen.y if classes else (found - unseen.y) ** 2)

    for name, found in forest.importance().items():
        shuffled = unseen.assign(**{name: unseen[name].to_numpy()[::-1]})
        assert found == pytest.approx(loss(shuffled) - loss(unseen))


@pytest.mark.filterwarnings("ignore::quantling.QuantlingWarning")
@pytest.mark.parametrize("seed", range(12))
def test_odd_tables_give_one_sound_forest_compiled_or_not(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    n = rng.choice([4, 15, 120])
    columns = {
        "tiny": rng.normal(size=n) * 1e-300,
        "same": np.ones(n),
        "name": [f"w{k}" for k in range(n)],
        "kind": rng.choice([*"abcd"], n),
        "rank": pd.Categorical(rng.integers(3, size=n), ordered=True),
    }
    data = pd.DataFrame(columns).mask(rng.random((n, 5)) < rng.choice([0, 0.3, 0.9], 5))
    codes = rng.permutation(n) % rng.choice([2, 7])
    data["y"] = 1e9 + codes / 8 if seed % 3 == 0 else [f"c{code}" for code in codes]
    options = {"ntree": 4, "mtry": rng.integers(1, 6), "weights": rng.integers(1, 4, n), "seed": 1}
    found = []
    for worth in (np.inf, 0):
        monkeypatch.setattr(kernels, "WORTH_COMPILING", worth)
        forest = ql.random_forest("y ~ .", data, replace=False, fraction=1, **options)
        tree = forest._groves[0].tree
        sizes = np.bincount(tree.leaves(forest._x), minlength=len(tree.nodes))
        first = slice(tree.ends()[0])
        assert (sizes == tree.nodes[:, SIZE] * tree.is_leaf)[first].all()
        found.append((forest.predict().tolist(), forest.update(fraction=0.6).importance().tolist()))
    assert found[0] == found[1]
