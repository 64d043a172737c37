"""The notes under a regression table: what a reader needs in order to read its numbers."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

from quantling.core.errors import check_choice
from quantling.inference.posterior.protocols import Sampled
from quantling.inference.protocols import (
    is_reml,
    parts,
)
from quantling.inference.testing.containment import has_same_response, has_same_rows
from quantling.models.protocols import Fitted
from quantling.reporting import coefficients, facts, posterior_facts
from quantling.reporting.layout import note_paragraphs
from quantling.reporting.markup import capitalised, italic, series
from quantling.reporting.tables.model_rows import Key

TOPICS = ("model", "outcome", "scale", "tests", "coding", "rows", "warnings")


def _scale(model: Fitted, columns: Sequence[str], is_ratio: bool) -> Iterator[str]:
    if is_ratio:
        constant = "a threshold" if facts.thresholds(model) else "an intercept"
        yield f"Estimates are exponentiated; {constant} is then a baseline, not a ratio."
    else:
        yield from facts.direction(model)
    errors = "Standard deviations" if facts.is_bayesian(model) else "Standard errors"
    if (scale := facts.scale_name(model)) and (not is_ratio or "std_error" in columns):
        yield f"{errors if is_ratio else 'Estimates'} are on the {scale} scale."
    yield from facts.other_formulas(model, is_ratio)
    yield from coefficients.table_notes(model, is_ratio)
    for name, part in parts(model).items():
        for note in coefficients.table_notes(part, is_ratio):
            yield f"For {facts.PART_NAMES.get(name, name)}: {note}"


def _tests(model: Fitted, columns: Sequence[str], has_smooths: bool) -> Iterator[str]:
    if isinstance(model, Sampled):
        yield "Estimates are posterior means."
        if "pd" in columns:
            yield f"The probability of direction ({italic('pd')}) is that of the likelier sign."
        yield posterior_facts.priors(model)
        yield posterior_facts.sampling(model)
        yield posterior_facts.diagnostics(model)
    elif "p_value" in columns:
        yield f"The {italic('p')} values are from {facts.tests(model)}."
    if has_smooths and facts.smooth_tests(model):
        yield "A smooth has its effective degrees of freedom (edf), and an approximate test."
    if "conf_int" in columns:
        yield f"{'CrIs' if facts.is_bayesian(model) else 'CIs'} are {facts.intervals(model)}."


def _sentences(
    model: Fitted, columns: Sequence[str], is_ratio: bool, has_smooths: bool
) -> Iterator[tuple[str, Iterable[str]]]:
    yield "model", [f"{capitalised(facts.kind(model))}, fitted by {facts.estimation(model)}."]
    yield "outcome", [f"Outcome: {model.response.phrase}."]
    if rho := model.method.rho:
        yield "model", [f"Errors are AR(1) within each series, with rho = {rho:.2f}."]
    yield "scale", _scale(model, columns, is_ratio)
    yield "tests", _tests(model, columns, has_smooths)
    yield "coding", facts.coding_sentences(model)
    yield "rows", [*facts.weights_and_offset(model), *facts.exclusions(model)]
    yield "model", model.remarks


def _grouped(sentences: Mapping[str, Sequence[str]]) -> dict[str, list[str]]:
    """Say each sentence once, after the names of its models unless it holds for all."""
    owners: dict[str, list[str]] = {}
    for name, own in sentences.items():
        for sentence in dict.fromkeys(own):
            owners.setdefault(sentence, []).append(name)
    groups: dict[str, list[str]] = {"": []}
    for sentence, names in owners.items():
        prefix = f"{series(names)}: " if len(names) < len(sentences) else ""
        groups.setdefault(prefix, []).append(sentence)
    return groups


def _incomparable(models: Sequence[Fitted]) -> str | None:
    """Give the reason why likelihoods must not be compared across the columns."""
    maps = [model.linear_map() for model in models]
    if not all(has_same_rows(models[0], other) for other in models[1:]):
        return "their rows differ"
    if not all(has_same_response(models[0], other) for other in models[1:]):
        return "their outcomes or weights differ"
    if any(map(facts.smooth_tests, models)):  # their likelihood is given the smooths, not REML's
        return "only some are mixed models" if any(map(facts.random_terms, models)) else None
    if len({is_reml(model) for model in models}) > 1:
        return "only some were fitted by REML"
    if is_reml(models[0]) and len({frozenset(found.design.names) for found in maps}) > 1:
        return "they were fitted by REML with different fixed effects"
    return None


def notes(
    models: Mapping[str, Fitted],
    columns: Mapping[str, Sequence[str]],
    ratios: Mapping[str, str | None],
    asked: Sequence[str],
    shown: Sequence[Key],
) -> list[str]:
    """`asked` holds topics, which are single words, and the user's own sentences."""
    topics = [check_choice("notes", n, TOPICS) for n in asked if re.fullmatch("[a-z_]+", n)]
    has_smooths = any(key.part == "smooth" for key in shown)

    def chosen(name: str) -> list[str]:
        found = _sentences(models[name], columns[name], bool(ratios[name]), has_smooths)
        return [sentence for topic, own in found if topic in topics for sentence in own]

    general = _grouped({name: chosen(name) for name in models})
    shared = [text for text in asked if text not in topics] + general.pop("")
    is_compared = any(
        key.part == "fit" and key.term in ("log_lik", "aic", "aic_c", "bic") for key in shown
    )
    with_likelihood = [model for model in models.values() if not facts.is_bayesian(model)]
    is_compared &= len(with_likelihood) > 1 and "warnings" in topics
    if is_compared and (reason := _incomparable(with_likelihood)):
        shared.append(
            f"Likelihoods, AIC and BIC cannot be compared across all models, as {reason}."
        )
    paragraphs = [" ".join(shared)] if shared else []
    paragraphs += [prefix + " ".join(own) for prefix, own in general.items()]
    doubts = _grouped({name: m.doubts for name, m in models.items() if "warnings" in topics})
    warnings = [prefix + doubt for prefix, own in doubts.items() for doubt in own]
    return [*note_paragraphs(paragraphs[:1]), *paragraphs[1:], *note_paragraphs([], warnings)]
