"""Fit nlp/taught/weights.json on the development set.

    python -m recipes.taught_weights

The thesaurus was written with that set in view, and will know less of what operators teach. So each
pair is also seen with part of the thesaurus hidden.
"""

import json
import zlib
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold, cross_val_predict

from benchmarks.taught import ENCODER, rows
from nlp.encoder import Encoder
from nlp.taught.evidence import evidence, frames, read
from nlp.taught.pair import Pair
from nlp.taught.questions import Weights, embed, is_candidate
from nlp.taught.terms import Term
from nlp.taught.wording import Wording, wording
from nlp.text.listing import read_listing

HIDDEN_PERCENT = 40
WRONG_SHARE = 0.025  # of near misses, on questions that the fit has not seen
OUT = Path(__file__).parents[1] / "nlp" / "taught" / "weights.json"
THESAURUS = set(read_listing("nlp.taught", "thesaurus.txt"))


def half_known(full: Wording) -> Wording:
    def hide(term: Term) -> Term:
        hidden = {
            sense
            for sense in term.senses
            if sense.section in THESAURUS and zlib.crc32(sense.name.encode()) % 100 < HIDDEN_PERCENT
        }
        return term._replace(senses=term.senses - hidden)

    roles = {role: hide(term) for role, term in full.roles.items()}
    return replace(full, words=list(map(hide, full.words)), roles=roles)


def main() -> None:
    encoder = Encoder(ENCODER)
    listed = [row for row in rows("dev") if row.kind != "small talk"]
    taught = [row.texts for row in listed if row.kind == "translation"]
    texts = [text for row in listed for text in row.texts]
    vectors = dict(zip(texts, embed(encoder, texts), strict=True))
    full = {text: wording(text) for text in texts}
    cases = [
        (row, Pair.of(view[a], view[b]), vectors[a], vectors[b])
        for view in (full, {text: half_known(full[text]) for text in texts})
        for row in listed
        for a, b in product(taught[row.question], row.texts)
        if a != b
    ]
    kept = np.array([is_candidate(pair, a @ b) for _, pair, a, b in cases])
    weighed = [case[1:] for case, keep in zip(cases, kept, strict=True) if keep]
    words = read(encoder, sorted({word for pair, _, _ in weighed for word in frames(pair)}))
    found = [evidence(*case, words) for case in weighed]
    inputs = np.array([list(each.values()) for each in found])  # (pairs, features)
    labels = np.array([row.should_fire for row, *_ in cases])
    questions = np.array([row.question for row, *_ in cases])

    model, scale = LogisticRegression(C=0.1, solver="newton-cholesky"), inputs.std(axis=0)
    scores = np.full(len(cases), -1e9)
    scores[kept] = cross_val_predict(
        model,
        inputs / scale,
        labels[kept],
        groups=questions[kept],
        cv=GroupKFold(5),
        method="decision_function",
    )
    threshold = np.quantile(scores[~labels], 1 - WRONG_SHARE)
    for view, fired, right in zip(
        ["whole", "part hidden"], np.split(scores > threshold, 2), np.split(labels, 2), strict=True
    ):
        print(
            f"thesaurus {view}: {fired[right].mean():.1%} found, {fired[~right].mean():.1%} wrong"
        )

    model.fit(inputs / scale, labels[kept])
    weights = dict(zip(found[0], (model.coef_[0] / scale).round(3).tolist(), strict=True))
    fitted = Weights(encoder.identity, round(float(model.intercept_[0] - threshold), 3), weights)
    OUT.write_text(json.dumps(fitted._asdict(), indent=2) + "\n")


if __name__ == "__main__":
    main()
