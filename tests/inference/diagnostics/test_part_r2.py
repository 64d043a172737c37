import pytest

import quantling as ql

FORMULA = "y ~ x * mode + pos + (1 | s)"
# R's partR2 0.9.2, for the whole model and the batches x + x:mode, pos, x:mode, and the first two.
PART_R2 = {
    "marginal": [0.15484059, 0.12568947, 0.00208711, 0.00012942, 0.12866542],
    "conditional": [0.57301093, 0.54385981, 0.42025745, 0.41829976, 0.54683577],
}


@pytest.mark.parametrize("kind", PART_R2)
def test_the_shares_are_those_of_part_r2(trials, kind):
    found = ql.part_r2(ql.lmer(FORMULA, trials), ["x", "pos", "mode:x", ["x", "pos"]], kind)
    assert found.estimate.tolist() == pytest.approx(PART_R2[kind], abs=1e-6)


def test_each_predictor_is_a_part_with_an_interval(trials):
    found = ql.part_r2(ql.lmer(FORMULA, trials), nboot=20, seed=1).tidy().set_index("term")
    assert list(found.index) == ["(all)", "x", "mode", "pos"]
    assert found.conf_low["x"] < PART_R2["marginal"][1] < found.conf_high["x"]


@pytest.mark.parametrize("parts", ["X", "x:pos", [], 3, [[]], {"a": 3}, [None]])
def test_a_part_must_be_in_the_model(trials, parts):
    with pytest.raises(ql.ArgumentError, match="parts"):
        ql.part_r2(ql.lmer(FORMULA, trials), parts)
