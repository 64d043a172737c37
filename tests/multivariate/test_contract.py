"""What all the results share, and what every mistake must lead to."""

import pickle

import numpy as np
import pandas as pd
import pytest
from threadpoolctl import threadpool_limits

import quantling as ql
from quantling.multivariate import memory

ANALYSES = {
    "dist": lambda x, d: ql.dist(x, "delta"),
    "hclust": lambda x, d: ql.hclust(d, "ward.D2"),
    "diana": lambda x, d: ql.diana(d),
    "nj": lambda x, d: ql.nj(d),
    "nj_boot": lambda x, d: ql.nj_boot(x, nboot=20, seed=1),
    "consensus": lambda x, d: ql.nj_boot(x, nboot=20, seed=1).consensus(1),
    "pvclust": lambda x, d: ql.pvclust(x, nboot=20, seed=1),
    "kmeans": lambda x, d: ql.kmeans(x, 3, seed=1),
    "pam": lambda x, d: ql.pam(d, 3),
    "silhouette": lambda x, d: ql.silhouette([1, 2] * 12, d),
    "choose_k": lambda x, d: ql.choose_k(d),
    "compare": lambda x, d: ql.compare_clusters(x["a2"] > 0, x["ei"] > 0),
    "profile": lambda x, d: ql.cluster_profile(x, ["a", "b"] * 12),
    "cmdscale": lambda x, d: ql.cmdscale(d),
    "mds": lambda x, d: ql.mds(d),
    "sammon": lambda x, d: ql.sammon(d),
    "isomap": lambda x, d: ql.isomap(d, k=8),
    "tsne": lambda x, d: ql.tsne(d, 5, seed=1),
    "mantel": lambda x, d: ql.mantel(d, d, seed=1),
    "prcomp": lambda x, d: ql.prcomp(x, scale=True),
    "factanal": lambda x, d: ql.factanal(x, 2, "promax"),
    "fa": lambda x, d: ql.fa(x, 2),
    "principal": lambda x, d: ql.principal(x, 2, "promax"),
    "kmo": lambda x, d: ql.kmo(x),
    "ca": lambda x, d: ql.ca(x),
    "mca": lambda x, d: ql.mca(x > x.median()),
}


@pytest.mark.parametrize("name", ANALYSES)
def test_results_print_pickle_and_leave_inputs_alone(necte, name, tmp_path):
    x = necte.astype(float)
    d = ql.dist(x)
    result = ANALYSES[name](x, d)
    again = pickle.loads(pickle.dumps(result))
    assert str(again) == str(result)
    assert isinstance(result.tidy().index, pd.RangeIndex)
    again.write(tmp_path / "result.csv")
    assert pd.read_csv(tmp_path / "result.csv").shape == result.tidy().shape
    assert (x == necte).all(axis=None)
    assert (d.condensed == ql.dist(necte).condensed).all()


def test_a_seed_gives_one_result_on_any_number_of_cores():
    x = np.random.default_rng(0).normal(size=(250, 40))
    d, other = ql.dist(x), ql.dist(x[:, :2])

    def results(workers):
        with threadpool_limits(workers):
            return [
                ql.kmeans(x, 6, 8, seed=3, workers=workers).centers,
                ql.pvclust(x, nboot=30, seed=3, workers=workers).edges,
                ql.mantel(d, other, 200, seed=3, workers=workers).perm,
                ql.tsne(d, max_iter=300, seed=3).points,
            ]

    for one, several in zip(results(1), results(3), strict=True):
        assert np.array_equal(one, several)


def changed(x, value, row="tlsg03", column="o"):
    x = x.astype(float)
    x.loc[row, column] = value
    return x


def with_distance(d, value):
    return ql.Dist(np.where(np.arange(len(d.condensed)) == 23, value, d.condensed), d.labels)


EVERY = slice(None)
MISTAKES = [
    (lambda x, d: ql.dist(x.assign(city="Gateshead")), "column 'city'"),
    (lambda x, d: ql.dist(changed(x, np.inf)), "'o' has an infinite .* 'tlsg03'"),
    (lambda x, d: ql.dist(changed(x, np.nan, column=EVERY)), "row 'tlsg03'"),
    (lambda x, d: ql.dist(changed(x, 0, column=EVERY), "cosine"), "empty row .* 'tlsg03'"),
    (lambda x, d: ql.dist(x, "euclidian"), "Did you mean 'euclidean'"),
    (lambda x, d: ql.dist([[1, 2], [3]]), "differ in length"),
    (lambda x, d: ql.dist({"a": [[1], [2]]}, "gower"), "'a' must hold one plain value"),
    (lambda x, d: ql.dist(np.zeros((3_000_000, 1))), "3,000,000 rows would take .* GB"),
    (
        lambda x, d: ql.as_dist(changed(d.to_frame(), 1, column="tlsg02")),
        "symmetric.*'tlsg02' and 'tlsg03'",
    ),
    (lambda x, d: ql.as_dist(x), "24 rows and 12 columns"),
    (lambda x, d: ql.normalize(changed(x, 0, column=EVERY)), "empty row .* 'tlsg03'"),
    (lambda x, d: ql.hclust(x), "must be a Dist"),
    (lambda x, d: ql.hclust(with_distance(d, np.nan)), "'tlsg02' and 'tlsg03' is missing"),
    (lambda x, d: ql.cmdscale(with_distance(d, -1)), "'tlsg02' and 'tlsg03' is negative"),
    (lambda x, d: ql.mds(ql.dist([1, 1, 1])), "distances are zero"),
    (lambda x, d: ql.sammon(with_distance(d, 0)), "'tlsg02' and 'tlsg03' is zero"),
    (lambda x, d: ql.hclust(d, neighbors=[("tlsg01", "tlsg02")]), "23 separate pieces"),
    (lambda x, d: ql.hclust(d).cutree(25), "24 objects cannot make 25"),
    (lambda x, d: ql.hclust(d, "centroid").cutree(h=50), "heights fall"),
    (lambda x, d: ql.choose_k(x[1:], method=ql.hclust(d)), "24 objects, but `x` has 23"),
    (lambda x, d: ql.pam(d, 25), "24 objects cannot make 25"),
    (lambda x, d: ql.kmeans(x, 25), "24 objects cannot make 25"),
    (lambda x, d: ql.kmeans([1, 1, 2], 3), "2 distinct rows"),
    (lambda x, d: ql.kmeans(d, 2), "not their distances"),
    (lambda x, d: ql.kmeans(changed(x, np.nan), 2), "'o' has a missing value in row 'tlsg03'"),
    (lambda x, d: ql.kmeans([1, 2, 3], [[2], [99]]), "starting centre 2"),
    (lambda x, d: ql.pvclust(x, nboot=10**12), "at most 1,000,000"),
    (lambda x, d: ql.nj_boot(d), "not their distances"),
    (lambda x, d: ql.nj_boot(x, nboot=5).consensus(0.3), "from 0.5 to 1"),
    (lambda x, d: ql.silhouette([1, 2], d), "2 values, but there are 24"),
    (lambda x, d: ql.silhouette(x["o"].drop("tlsg03"), d), "lacks 'tlsg03'"),
    (lambda x, d: ql.mantel(d.subset(x.index[:5]), d.subset(x.index[3:])), "share 2"),
    (lambda x, d: ql.isomap(d, k=2), "separate pieces"),
    (lambda x, d: ql.tsne(d), "from 1 to 7"),
    (lambda x, d: ql.prcomp(changed(x, 0.1, row=EVERY), scale=True), "column 'o'"),
    (lambda x, d: ql.prcomp(x).predict(x.drop(columns="ai")), "no column 'ai'"),
    (lambda x, d: ql.principal(x, 13), "12 variables have no 13"),
    (lambda x, d: ql.principal(x[:4], 4), "only 3 factors"),
    (lambda x, d: ql.fa(x.corr(), 2), "as `covmat=`"),
    (lambda x, d: ql.kmo(x.assign(o=1)), "does not vary"),
    (lambda x, d: ql.factanal(x, 8), "at most 7"),
    (lambda x, d: ql.factanal(x.assign(twice=2 * x["o"]), 2), "columns o, twice determine"),
    (lambda x, d: ql.ca(changed(x, 0, row=EVERY)), "empty column .* 'o'"),
    (lambda x, d: ql.ca(changed(x, -1)), "negative value in row 'tlsg03'"),
    (lambda x, d: ql.mca(x / 7), "'schwa1' holds measurements"),
    (lambda x, d: ql.mca(x).predict(changed(x, 999)), "new level '999'"),
]


@pytest.mark.parametrize(("call", "message"), MISTAKES)
def test_mistakes_are_named(necte, call, message):
    with pytest.raises(ql.QuantlingError, match=message):
        call(necte, ql.dist(necte))


def test_rows_with_nothing_in_common_are_named():
    with pytest.warns(ql.QuantlingWarning, match="'0' and '1'"):
        assert np.isnan(ql.dist([[1, np.nan], [np.nan, 2], [3, 4]])[0, 1])


@pytest.mark.parametrize("analysis", [ql.hclust, ql.nj, ql.cmdscale, ql.iso_mds])
def test_working_copies_that_do_not_fit_are_refused(necte, monkeypatch, analysis):
    d = ql.dist(necte)
    monkeypatch.setattr(memory, "_ALWAYS_FITS", 0)
    monkeypatch.setattr(memory, "free_memory", lambda: 1000)
    with pytest.raises(ql.DataError, match=r"24 objects would take .* of memory"):
        analysis(d)
