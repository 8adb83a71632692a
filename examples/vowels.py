"""Find the vowels and the consonants in English, given only the text of Python's own help.

A model with two states is told nothing about letters. The best it can do is to notice that two
kinds of letter tend to alternate.
"""

import re
from pydoc_data.topics import topics

import sojourn as sj

LETTERS = 20_000


def english():
    """Lower-case words with one space between them."""
    return " ".join(re.findall("[a-z]+", " ".join(topics.values()).lower()))[:LETTERS]


def main():
    fit = sj.fit(sj.HMM(states=2, emissions=sj.Categorical()), english())
    emissions = fit.model.emissions
    letters, likelier = emissions.symbols, emissions.probabilities.argmax(axis=0)
    print(fit)
    for state in fit.model.states:
        own = [letter for letter, k in zip(letters, likelier, strict=True) if k == state]
        print(f"State {state}:", *(letter.replace(" ", "(space)") for letter in own))


if __name__ == "__main__":
    main()
