"""What saving promises of every class of result."""

import copy
import lzma
import pickle
import runpy
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import quantling as ql
from quantling.core.result import Stored
from quantling.io import classes, migration, saving

HELPERS = runpy.run_path(str(Path(__file__).with_name("examples.py")))
EXAMPLES, SECRETS, table_of = (HELPERS[name] for name in ("EXAMPLES", "SECRETS", "table_of"))
pytestmark = pytest.mark.filterwarnings("ignore::quantling.QuantlingWarning")


@cache
def example(kind):
    return EXAMPLES[kind]()


def assert_alike(twin, result):
    assert type(twin) is type(result)
    # Saving counts a dropped level, where the printout named it.
    assert (
        len({str(x).replace(f"rows: {SECRETS[1]} of", "rows: 1 of") for x in (twin, result)}) == 1
    )
    pd.testing.assert_frame_equal(table_of(twin), table_of(result), rtol=1e-10)
    doubts = [[(str(d), d.code) for d in getattr(each, "doubts", ())] for each in (twin, result)]
    assert doubts[0] == doubts[1]


@pytest.mark.parametrize("kind", EXAMPLES)
def test_a_result_is_saved_pickled_and_copied_whole(kind, tmp_path):
    ql.save(result := example(kind), path := tmp_path / "result.ql")
    assert_alike(loaded := ql.load(path), result)
    assert_alike(pickle.loads(pickle.dumps(loaded)), result)
    assert_alike(copy.deepcopy(result), result)


@pytest.mark.parametrize("kind", EXAMPLES)
def test_neither_a_module_nor_unused_data_is_stored(kind):
    result = example(kind)
    words = [*SECRETS, "quantling.", "pandas", "numpy."]
    for stored in saving.to_bytes(result), pickle.dumps(result):
        found = [w for w in words for code in ("utf-8", "utf-32-le") if w.encode(code) in stored]
        assert found == []


def fields_within(value, monkeypatch):
    """The name and the fields of each object that saving the value would store."""
    found, state_of = set(), classes.state_of

    def record(each):
        found.add((classes.name_of(type(each)), *sorted(state := state_of(each))))
        return state

    with monkeypatch.context() as patch:
        patch.setattr(classes, "state_of", record)
        saving.to_bytes(value)
    return found


def test_fields_do_not_change_without_a_migration(monkeypatch):
    file = Path(__file__).with_name(f"format_{migration.FORMAT}.ql.xz")
    samples = saving.from_bytes(lzma.decompress(file.read_bytes()), "The samples")
    then, build = set(), classes.build

    def record(name, state):
        then.add((name, *sorted(state)))
        return build(name, state)

    now = fields_within([example(kind) for kind in EXAMPLES], monkeypatch)
    monkeypatch.setattr(classes, "build", record)
    for stored, *_ in samples.values():
        saving.from_bytes(stored, "A sample")

    def required(found):
        """A field with a default may be added, as may a class."""
        optional = {name: classes.defaults(classes.class_named(name)) for name, *_ in then}
        return {(n, *sorted({*own} - {*optional[n]})) for n, *own in found if n in optional}

    assert required(now) == required(then), "See test_format_samples.py for what to do."


def test_every_stored_class_has_an_example(monkeypatch):
    within = fields_within([example(kind) for kind in EXAMPLES], monkeypatch)
    covered = {base for name, *_ in within for base in classes.class_named(name).mro()}
    public = [getattr(ql, name) for name in ql.__all__]
    wanted = {cls for cls in public if isinstance(cls, type) and issubclass(cls, Stored)}
    assert {*wanted, *map(classes.class_named, classes.CLASSES)} - covered == set()


def test_a_level_without_rows_is_not_stored_by_name():
    data = HELPERS["trials"]()
    model = ql.lm("y ~ s", data[data.keep])
    assert SECRETS[1] in str(model)
    assert SECRETS[1].encode() not in pickle.dumps(model)
    assert "no rows: 1 of s" in str(pickle.loads(pickle.dumps(model)))
    for result in (model := ql.lm("y ~ s", data, subset="keep")).summary(), ql.report(model):
        assert SECRETS[1].encode() not in pickle.dumps(result)


@pytest.mark.parametrize("function", ["lm", "ctree"])
def test_the_attributes_of_the_data_are_not_stored(function):
    (data := HELPERS["trials"]()).attrs["source"] = SECRETS[0]
    assert SECRETS[0].encode() not in pickle.dumps(getattr(ql, function)("y ~ x", data))
    assert data.attrs == {"source": SECRETS[0]}


@pytest.mark.parametrize("function", ["lm", "lda"])
def test_an_update_that_needs_unsaved_rows_says_so(function):
    data = HELPERS["trials"]().dropna()
    data = data.assign(x=data.x.where(np.arange(len(data)) > 2))
    formula = f"{'y' if function == 'lm' else 'mode'} ~ x + age"
    model = getattr(ql, function)(formula, data, subset="keep")
    loaded = pickle.loads(pickle.dumps(pickle.loads(pickle.dumps(model))))
    with pytest.raises(ql.ArgumentError, match="only its subset"):
        loaded.update(subset=None)
    with pytest.warns(ql.QuantlingWarning, match="without its 3 rows"):
        assert loaded.update(". ~ . - x").nobs == model.nobs
    assert loaded.update(". ~ . - x", data=data).nobs == model.nobs + 3
    if function == "lm":
        assert not loaded.refit(". ~ . - x").doubts


@pytest.mark.parametrize(
    "formula",
    ["mode ~ . - rt", "mode ~ x + pos + log(rt) - log(rt)", "mode ~ x + pos - cut(rt, 3)"],
)
@pytest.mark.parametrize("function", ["multinom", "ctree", "random_forest", "lda", "knn", "ndl"])
def test_a_column_that_was_only_subtracted_is_neither_needed_nor_usable(function, formula):
    data = HELPERS["trials"]()[["mode", "x", "pos", "rt"]].dropna()
    data["x"] = np.where(data.x > 0, "high", "low")
    model = getattr(ql, function)(formula, data)
    loaded = pickle.loads(pickle.dumps(pickle.loads(pickle.dumps(model))))
    assert_alike(loaded, model)
    assert loaded.update().nobs == loaded.update(". ~ . - x").nobs == model.nobs
    for change in ({"formula": ". ~ . + rt"}, {"subset": "rt < 9e9"}, {"weights": "rt + 1"}):
        with pytest.raises(ql.QuantlingError, match="no column 'rt'"):
            loaded.update(**change)
    assert loaded.update(". ~ . + I(rt > 500)", data=data).nobs == model.nobs


@pytest.mark.parametrize(
    ("function", "right"), [("lm_list", "| Subject"), ("aov", "+ Error(Subject)")]
)
def test_a_group_is_saved_even_if_it_is_also_subtracted(function, right):
    model = getattr(ql, function)(
        f"Reaction ~ Days + Subject - Subject {right}", ql.data("sleepstudy")
    )
    assert_alike(pickle.loads(pickle.dumps(model)), model)


def test_zeros_that_were_saved_for_a_subtracted_column_are_not_read():
    data = HELPERS["trials"]()[["y", "x", "rt"]]
    state = (model := ql.lm("y ~ x - log(rt)", data)).description._saved_state()
    state["call"]["data"] = state["call"]["data"].assign(rt=0.0)
    loaded = type(model.description)._from_saved(state)
    assert list(loaded.call.data) == ["y", "x"]
