"""Part-of-speech tagging on the Universal Dependencies English Web Treebank."""

import json
from pathlib import Path

import pandas as pd
import pytest

import sojourn as sj

DATA = Path(__file__).parents[3] / "shared" / "data"
pytestmark = pytest.mark.skipif(
    not (DATA / "ud_english_ewt.csv").exists(),
    reason="needs ud_english_ewt.csv, which is not distributed with sojourn, in ../shared/data",
)


def trained(unknown):
    """A tagger from the dev split, and the test split's sentences and tags."""
    words = pd.read_csv(DATA / "ud_english_ewt.csv", keep_default_na=False)
    dev, test = (words[words.split == split] for split in ("dev", "test"))
    model = sj.HMM(emissions={"word": sj.Categorical(unknown=unknown)})
    tagger = sj.fit(model, sj.Sequences(dev, by="sentence", labels="upos"), prior=0.1).model
    return tagger, sj.Sequences(test, by="sentence"), test.upos


def test_word_shapes_tag_89_percent():
    tagger, sentences, tags = trained("shape")
    assert (tagger.viterbi(sentences).states == tags).mean() >= 0.89


def test_one_class_for_rare_words_gives_the_reference_figures():
    entry = json.loads((DATA / "references.json").read_text())["ud_english_ewt"]["supervised"]
    score, best, correct, correct_by_row, _ = (figure["value"] for figure in entry["figures"])
    tagger, sentences, tags = trained("rare")
    path = tagger.viterbi(sentences)
    assert len(tagger.emissions["word"].symbols) == 2166 + 1
    assert tagger.log_likelihood(sentences) == pytest.approx(score, rel=1e-11)
    assert path.log_probability == pytest.approx(best, rel=1e-11)
    assert (path.states == tags).sum() == correct
    assert (tagger.smooth(sentences).idxmax(axis=1) == tags).sum() == correct_by_row
