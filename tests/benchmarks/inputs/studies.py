"""An experiment with a response of every kind, formant curves, and the files that hold a study."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy.signal import lfilter
from scipy.special import expit


def trials(size, rng):
    s, i = rng.integers(size // 60, size=size), rng.integers(48, size=size)
    a, b, x = rng.integers(2, size=size), i % 3, rng.normal(size=size)
    eta = 0.3 * a + 0.2 * (b == 1) + 0.3 * x + rng.normal(0, 0.4, 48)[i]
    eta += rng.normal(0, 0.7, size)[s] + rng.normal(0, 0.3, size)[s] * a
    share = rng.beta(8 * expit(eta), 8 * expit(-eta)).clip(1e-6, 1 - 1e-6)
    columns = {
        "s": [f"s{k}" for k in s],
        "i": [f"i{k}" for k in i],
        "a": np.array(["lo", "hi"])[a],
        "b": np.array([*"pqr"])[b],
        "x": x,
        "rt": 200 + np.exp(6 + 0.2 * eta + rng.normal(0, 0.3, size)),
        "ok": 1 * (rng.random(size) < expit(eta)),
        "share": share,
        "slider": (1.2 * share - 0.1).clip(0, 1),
        "n": rng.poisson(np.exp(eta) * rng.gamma(2, 0.5, size)) * (rng.random(size) > 0.2),
        "rating": 1 + np.digitize(eta + rng.logistic(size=size), [-1.5, -0.5, 0.5, 1.5]),
    }
    return pd.DataFrame(columns)


def curves_of(size, rng):
    token, t = np.divmod(np.arange(size), 20)
    s, t, x = token // 20, t / 19, rng.normal(size=size)[token]
    wander = lfilter([1], [1, -0.6], rng.standard_t(6, size=(size // 20, 20))).ravel()
    own = rng.normal(size=(2, size))[:, s]
    f2 = 1500 + 200 * np.sin(3 * t + 0.3 * (s % 2)) + 30 * (own[0] + own[1] * t + x**2 + wander)
    labels = {"token": [f"k{k}" for k in token], "s": [f"s{k}" for k in s]}
    return pd.DataFrame(labels | {"a": np.array(["old", "young"])[s % 2], "t": t, "x": x, "f2": f2})


def write_files(trials, curves, tokens):
    """The Word file has all the tokens. The others have a tenth, as recordings are shorter."""
    import docx

    trials.to_csv("d.csv", index=False)
    trials.to_stata("d.dta")
    curves.to_csv("curves.csv", index=False)
    words = tokens.word.astype(str).tolist()
    passages = [" ".join(words[at : at + 300]) for at in range(0, len(words), 300)]
    pd.DataFrame({"text": passages}).to_csv("texts.csv", index=False)
    document = docx.Document()
    for passage in passages:
        document.add_paragraph(passage)
    document.save("text.docx")
    words = words[: len(words) // 10]
    _write_pdf(words)
    spans = "".join(f'{k}\n{k + 1}\n"{word}"\n' for k, word in enumerate(words))
    head = f'File type = "ooTextFile"\nObject class = "TextGrid"\n\n0\n{len(words)}\n<exists>\n1\n'
    tier = f'"IntervalTier"\n"words"\n0\n{len(words)}\n{len(words)}\n'
    Path("talk.TextGrid").write_text(head + tier + spans, "utf-8")
    slots = (f'<TIME_SLOT TIME_SLOT_ID="t{k}" TIME_VALUE="{k}"/>' for k in range(len(words) + 1))
    notes = (
        f'<ANNOTATION><ALIGNABLE_ANNOTATION ANNOTATION_ID="a{k}" TIME_SLOT_REF1="t{k}" '
        f'TIME_SLOT_REF2="t{k + 1}"><ANNOTATION_VALUE>{word}</ANNOTATION_VALUE>'
        "</ALIGNABLE_ANNOTATION></ANNOTATION>\n"
        for k, word in enumerate(words)
    )
    body = f'<TIME_ORDER>{"".join(slots)}</TIME_ORDER><TIER TIER_ID="words">{"".join(notes)}</TIER>'
    Path("talk.eaf").write_text(f"<ANNOTATION_DOCUMENT>{body}</ANNOTATION_DOCUMENT>", "utf-8")


def _write_pdf(words):
    from matplotlib import rc_context
    from matplotlib.backends.backend_pdf import PdfPages
    from matplotlib.figure import Figure

    lines = [" ".join(words[at : at + 12]) for at in range(0, len(words), 12)]
    with rc_context({"pdf.use14corefonts": True}), PdfPages("text.pdf") as file:
        for at in range(0, len(lines), 45):
            (page := Figure((8, 11))).text(0.1, 0.1, "\n".join(lines[at : at + 45]))
            file.savefig(page)
