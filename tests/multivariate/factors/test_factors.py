import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import quantling as ql

R = json.loads(Path(__file__).with_name("answers.json").read_text())
X = np.array(R["x"])


def assert_as_psych(fit, expected):
    # psych's searches stop at about four decimals.
    assert_allclose(fit.loadings, expected["loadings"], atol=2e-4)
    assert_allclose(fit.communality, expected["communality"], atol=2e-4)
    assert_allclose(fit.predict(X[:5]), expected["scores"], atol=1e-3)
    assert_allclose((fit.loadings * fit.structure).sum(), expected["squares"], atol=1e-3)


@pytest.mark.parametrize("rotate", R["principal"])
@pytest.mark.parametrize("fm", R["fa"])
def test_fa_matches_psych(fm, rotate):
    assert_as_psych(fit := ql.fa(X, 3, rotate, fm), R["fa"][fm][rotate])
    assert fit.statistic == pytest.approx(R["fa"][fm][rotate]["statistic"], rel=1e-4)


@pytest.mark.parametrize("rotate", R["principal"])
def test_principal_matches_psych(rotate):
    assert_as_psych(fit := ql.principal(X, 3, rotate), R["principal"][rotate])
    assert_allclose(fit.scores.cov(), fit.phi, atol=1e-10)


def test_kmo_matches_psych():
    for found in (ql.kmo(X), ql.kmo(covmat=np.cov(X.T), n_obs=len(X))):
        assert_allclose(found.msa_i, R["kmo"]["MSAi"])
        expected = [R["kmo"][name] for name in ("MSA", "chisq", "df")]
        assert_allclose([found.msa, found.statistic, found.df], expected)


def test_components_of_more_columns_than_rows_are_those_of_prcomp():
    found, expected = ql.principal(X[:6], 3, "none").scores, ql.prcomp(X[:6], scale=True)
    assert_allclose(found.abs(), np.abs(expected.x / np.asarray(expected.sdev)).iloc[:, :3])
