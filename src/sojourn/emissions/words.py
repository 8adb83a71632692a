"""Classes that stand for symbols too rare to have a probability of their own."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from typing import Any

from sojourn.labels import in_order

UNKNOWN = "<unknown>"
# A class needs this many rare symbols to be learnt from.
_LEAST_MEMBERS = 6


def _shape(word: str) -> str:
    if any(letter.isdigit() for letter in word):
        return "code" if any(letter.isalpha() for letter in word) else "number"
    if not any(letter.isalpha() for letter in word):
        return "marks"
    if any(mark in word.rstrip(".") for mark in "@/."):
        return "address"
    if word.isupper():
        return "CAPITALS"
    return "Capital" if word[0].isupper() else "lower"


def _classes(symbol: Any) -> list[str]:
    """From the narrowest to the widest."""
    word = str(symbol)
    shape, longest = _shape(word), min(4, len(word) - 2) if word[-1:].isalpha() else 0
    endings = [f"<{shape} -{word[-size:].lower()}>" for size in range(longest, 0, -1)]
    return [*endings, f"<{shape}>", UNKNOWN]


def _by_shape(symbol: Any) -> list[str]:
    word = str(symbol)
    return [word.lower(), *_classes(word)]


#: For each rule, what an unknown symbol counts as: the first of these that is in the alphabet.
RULES: dict[str, Callable[[Any], Any]] = {"rare": lambda _: [UNKNOWN], "shape": _by_shape}


def vocabulary(counts: Mapping[Any, int], rule: str) -> tuple[Any, ...]:
    """The symbols that were seen more than once, and then classes for the others."""
    common = {symbol for symbol, count in counts.items() if count > 1}
    classes: list[str] = []
    if rule == "shape":
        rare = [s for s in counts if s not in common and str(s).lower() not in common]
        waiting = [_classes(symbol) for symbol in rare]
        for depth in range(max(map(len, waiting), default=0), 1, -1):
            members = defaultdict(list)
            for chain in waiting:
                members[chain[-depth] if len(chain) >= depth else None].append(chain)
            waiting = members.pop(None, [])
            for name, chains in members.items():
                if len(chains) >= _LEAST_MEMBERS:
                    classes.append(name)  # type: ignore[arg-type]
                else:
                    waiting += chains
        if not waiting:
            del classes[-1:]  # The widest class must have members too.
    return tuple(dict.fromkeys([*in_order(common), *sorted(classes), UNKNOWN]))
