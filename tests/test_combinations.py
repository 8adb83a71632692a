"""Every pair of features is right or is refused by name, as docs/combinations.md says.

For random combinations of all the features, for as long as you like:

    SOJOURN_COMBINATIONS=5000 pytest tests/test_combinations.py -k random
"""

import os
import random
import re
from functools import cache
from itertools import combinations, product
from pathlib import Path

import pytest

import sojourn as sj
from sojourn.data.lazy import windows
from tests.combinations.models import CHAINS, FAMILIES, STARTS
from tests.combinations.refusals import IN_BLOCKS, refusals, rules
from tests.combinations.trial import CONTAINERS, FIXED, Case, Trial
from tests.combinations.verbs import VERBS

pytestmark = pytest.mark.filterwarnings("error")
FEATURES = [list(each) for each in (VERBS, FAMILIES, CHAINS, STARTS, CONTAINERS, FIXED)]
FEATURES += [[False, True]] * (len(Case._fields) - len(FEATURES))
#: For pairs, without the families that differ from another only in their size or spelling.
_ALIKE = r"(?<!autoregression)-(columns|variances|large|labels|one-tied)|log-likelihoods"
_ALIKE += "|mixed-(weibull|multinomial|full)|zero-negative|regression-bernoulli"
PAIRED = [FEATURES[0], [name for name in FAMILIES if not re.search(_ALIKE, name)], *FEATURES[2:]]
PAGE = (Path(__file__).parents[1] / "docs" / "combinations.md").read_text(encoding="utf-8")


@pytest.fixture
def check(tmp_path, monkeypatch):
    """Runs a case, and gives the name of the refusal that it met, if any."""

    def run(case, seed):
        verb, lengths = VERBS[case.verb]
        try:
            trial = Trial(case, lengths, seed, tmp_path)
            if trial.case.container == "blocks":  # Just too many numbers to be read at once.
                blocks = getattr(data := trial.data(), "data", data)
                monkeypatch.setattr(windows, "NUMBERS", blocks.count * blocks.width - 1)
            verb(trial)
        except sj.SojournError as error:
            for name, words in refusals(case).items():
                if re.search(words, str(error)):
                    return name
            raise
        assert not refusals(case)
        return None

    def check(case, seed):
        try:
            return run(case, seed)
        except Exception as error:
            error.add_note(f"In {case}, with seed {seed}.")
            raise

    return check


def pairs(case):
    return set(combinations(enumerate(case), 2))


def drawn(rng):
    return Case(*map(rng.choice, FEATURES))


@cache
def covering():
    """Cases with every pair of features. One that is refused counts only for the pair that it
    was drawn for, and only if no case with that pair could be found that is answered."""
    rng, cases, covered = random.Random(0), [], set()
    places = sorted(
        combinations(range(len(PAIRED)), 2),
        key=lambda both: -len(PAIRED[both[0]]) * len(PAIRED[both[1]]),
    )
    for i, j in places:
        for a, b in product(PAIRED[i], PAIRED[j]):
            if ((i, a), (j, b)) in covered:
                continue
            case = Case(rng.choice(PAIRED[0]))._replace(**{Case._fields[i]: a, Case._fields[j]: b})
            for place in rng.sample(range(len(case)), len(case)):
                if place not in (i, j):
                    values = rng.sample(PAIRED[place], len(PAIRED[place]))
                    values.sort(key=lambda value: -_gain(case, place, value, covered))
                    options = (Case(*case[:place], value, *case[place + 1 :]) for value in values)
                    case = next((each for each in options if not refusals(each)), case)
            cases.append(case)
            covered |= set() if refusals(case) else pairs(case)
    return cases


def _gain(case, place, value, covered):
    own = place, value
    others = (other for other in enumerate(case) if other[0] != place)
    return sum(((own, o) if place < o[0] else (o, own)) not in covered for o in others)


@pytest.mark.parametrize("verb", VERBS)
def test_every_pair(verb, check):
    for seed, case in enumerate(covering()):
        if case.verb == verb:
            check(case, seed)


@pytest.mark.parametrize("seed", range(int(os.environ.get("SOJOURN_COMBINATIONS", 20))))
def test_at_random(seed, check):
    rng = random.Random(seed)
    case = drawn(rng)
    while refusals(case) and rng.random() < 0.9:
        case = drawn(rng)
    check(case, seed)


ROWS = {
    "A matrix": {},
    '`initial="stationary"`': {"start": "stationary"},
    "`Logit` as `initial`": {"start": "logit"},
    "`end`": {"chain": "end"},
    "A sparse matrix": {"chain": "sparse"},
    "`Logit`": {"chain": "logit"},
    "A matrix for each row": {"chain": "per row"},
    "`SemiMarkov`": {"chain": "family of stays"},
    "`ContinuousTime`": {"chain": "rates"},
    "A mixture, or zero-inflated": {"family": "mixed-zero-gamma"},
    "Your own family": {"family": "user"},
    "`Likelihoods`, `Classifier`": {"family": "classifier"},
    "`Regression`": {"family": "regression"},
    "`AutoRegressive`": {"family": "autoregression"},
    "The same, with a gap": {"family": "autoregression", "missing": True},
    "`MeanAdjustedAR`": {"family": "mean-adjusted"},
    "Data in blocks": {"container": "blocks"},
}
COLUMNS = {
    "score, decode, fit": IN_BLOCKS,
    "paths": ["best_paths", "sample_paths", "transition_counts"],
    "explain": ["explain"],
    "belief, forecast": ["belief", "forecast"],
    "stream, decoder": ["stream", "decoder"],
    "residuals": ["residuals"],
    "sample": ["sample"],
    "Viterbi fit": ["fit by viterbi"],
    "variational fit": ["fit by variational"],
    "online fit": ["OnlineFit"],
}


def test_the_table_in_the_manual(check):
    assert sorted(verb for verbs in COLUMNS.values() for verb in verbs) == sorted(VERBS)
    numbers = {name: str(number) for number, name in enumerate(rules(Case("fit")), 1)}
    assert re.findall(r"^\| (\d+) \|", PAGE, re.MULTILINE) == list(numbers.values())
    lines = [["", *COLUMNS], ["---", *[":-:"] * len(COLUMNS)]]
    for seed, (row, features) in enumerate(ROWS.items()):
        lines.append([row])
        for verbs in COLUMNS.values():
            cases = [Case(verb, **features) for verb in verbs]
            assert len({tuple(refusals(case)) for case in cases}) == 1
            lines[-1].append(numbers.get(check(cases[seed % len(cases)], seed), "✓"))
    table = "\n".join(f"| {' | '.join(line)} |" for line in lines)
    assert table in PAGE, table
