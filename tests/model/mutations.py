"""Damage to saved files: to their entries, knowing what those mean, and to their bytes."""

import copy
import json

NAN, INF = float("nan"), float("inf")
EXTREMES = [
    0,
    -0.0,
    -1,
    5e-324,
    1e-300,
    1e-160,
    1e-20,
    1e20,
    1e149,
    1e160,
    1e300,
    1.7e308,
    -1.7e308,
]
COUNTS = [0, 1, 2, 3, 11, 100, 999, 1000, 2000, 20_000, 32_768, 5_000_000, 2**52, 2**63, 10**400]
STRANGERS = [
    None,
    True,
    False,
    NAN,
    INF,
    -INF,
    "",
    "0.5",
    "x",
    "\ud800",
    "\x00",
    [],
    {},
    [[]],
    [None],
]
STRANGERS += [["a", "b"], [1, True], [0.5, "0.5"], [[1], [1, 2]], [{}], {"0": 1}, {"values": None}]
WORDS = ["stationary", "full", "tied", "diagonal", "spherical", "rare", "shape", "day", "HMM"]
WORDS += ["MarkovChain", "Intercept"]
KEYS = ["values", "fixed", "tied", "learnt", "states", "end", "columns", "components", "longest"]
KEYS += ["trials", "order", "allowed", "exact", "shared", "encoding", "centre", "sd", "cov", "self"]
KEYS += ["covariance", "symbols", "missing", "unknown", "unit", "formula", "time", "earlier"]
PROBABILITIES = {"states", "initial", "transitions", "probabilities", "jumps"}
COUNTED = {"states", "order", "components", "longest", "trials", "step"}
ENCODINGS = ["utf-8-sig", "utf-16", "utf-16-be", "utf-32", "cp1252", "cp037"]


def places(value):
    """Every (container, key) within a document. Only the ends of a long list count."""
    keys = list(value) if isinstance(value, dict) else []
    if isinstance(value, list):
        keys = sorted({0, len(value) // 2, len(value) - 1}) if value else []
    for key in keys:
        yield value, key
        yield from places(value[key])


def every_number(value, change):
    if isinstance(value, list):
        return [every_number(item, change) for item in value]
    return change(value) if isinstance(value, float) else value


def formula(rng):
    def factor():
        x, size = rng.choice(["dose", "t", "site", "-dose", "1"]), rng.choice(COUNTS)
        other, times = rng.choice([*COUNTS, *EXTREMES, *STRANGERS]), rng.choice([3, 30, 300, 900])
        spline = rng.choice(["bs", "cr", "cc"])
        return rng.choice(
            [
                x,
                f"poly({x}, {size})",
                f"bs({x}, degree={size})",
                f"{spline}({x}, df={size})",
                f"{spline}({x}, knots={other!r}, lower_bound={rng.choice(EXTREMES)})",
                f"C({x}, levels={other!r})",
                f"C({x}, levels={list(range(times))})",
                f"I({x} ** {other!r} ** {size})",
                f"{rng.choice(['exp', 'scale', '', 'I']) + '(':s}" * times + x + ")" * times,
                f"I({'+'.join([x] * times)})",
                f"({'+'.join(f'x{i}' for i in range(times))})",
                str(size),
            ]
        )

    text = factor()
    for _ in range(rng.choice([0, 0, 1, 2, 12])):
        operator = rng.choice(["+", "+", ":", "*", "/", "-", "**", "|", "%in%", "~"])
        text = f"({text}) {operator} {factor()}"
    return text


def another(rng, key, old, donors):
    """A value in place of `old`."""
    if key == "formula" and isinstance(old, str) and rng.random() < 0.8:
        return f"{old.partition('~')[0]}~ {formula(rng)}"
    if key in COUNTED and rng.random() < 0.7:
        return rng.choice(COUNTS)
    if key in donors and rng.random() < 0.3:
        return rng.choice(donors[key])
    size, extreme = rng.choice([2, 3, 40, 150]), rng.choice(EXTREMES)
    choices = [
        rng.choice(STRANGERS),
        rng.choice(WORDS + COUNTS),
        extreme,
        every_number(old, lambda _: extreme),
        every_number(old, lambda number: number * extreme),
        {"values": old, rng.choice(KEYS[1:4]): rng.choice([True, True, [0, 0], old, *STRANGERS])},
        {rng.choice(["tied", "values"]): True},
        nested(old, lambda inner: [inner], rng.choice([1, 1, 2, 70, 150])),
    ]
    if isinstance(old, list) and old:
        choices += [old[0], old[1:], old[::-1], old * size, [old[0]] * len(old)]
        choices += [dict(zip("abc", old, strict=False)), [f"x{i}" for i in range(size)]]
    if isinstance(old, dict) and "family" in old:
        blank = {k: v for k, v in old.items() if k in ("family", "formula", "order", "trials")}
        wrap = rng.choice(
            [
                lambda base: {"family": "Mixture", "base": base, "components": size},
                lambda base: {"family": "Mixture", "base": [base], "weights": [[1], [1]]},
                lambda base: {"family": "ZeroInflated", "base": base, "zero": 0.1},
                lambda base: {"family": "ByColumn", "families": [{"column": "y", **base}]},
            ]
        )
        wide = {k: 0.5 if isinstance(v, list) else v for k, v in old.items()}
        wide["columns"] = list(range(size * rng.choice([1, 10])))
        depth = rng.choice([1, 1, 2, 5, 40])
        choices = [choices[0], blank, wide, nested(old, wrap, depth), nested(blank, wrap, depth)]
    return rng.choice(choices)


def nested(value, wrap, depth):
    for _ in range(depth):
        value = wrap(value)
    return value


def alter(rng, document, donors):
    """Change one entry."""
    found = [place for place in places(document) if place[1] not in ("format", "version")]
    named = [place for place in found if isinstance(place[0], dict)]
    holder, key = rng.choice(rng.choice([found, named]) or [(document, "version")])
    match rng.randrange(14):
        case 0:
            del holder[key]
        case 1:
            other, other_key = rng.choice(found or [(holder, key)])
            holder[key], other[other_key] = copy.deepcopy((other[other_key], holder[key]))
        case 2 | 3 if isinstance(holder, dict):
            added = rng.choice(KEYS)
            holder[added] = copy.deepcopy(another(rng, added, holder[key], donors))
        case 4 if "states" in document:
            # With no values to contradict it, a count is believed.
            for holder, key in named:
                if isinstance(holder[key], list) and key not in ("families", "base"):
                    holder[key] = rng.choice([None, None, 0.5]) if holder is not document else None
            document["states"] = rng.choice(COUNTS)
        case 5 | 6 | 7 | 8:
            # Extremes that each parameter allows pass every check on its own values.
            free = [(h, k) for h, k in named if k not in PROBABILITIES and isinstance(h[k], list)]
            holder, key = rng.choice(free or [(holder, key)])
            factor, share = rng.choice(EXTREMES[3:]), rng.choice([0.4, 1])
            holder[key] = every_number(
                holder[key], lambda x: x * factor if rng.random() < share else x
            )
        case _:
            holder[key] = copy.deepcopy(another(rng, key, holder[key], donors))


def damaged(rng, text):
    raw, (start, stop) = text.encode(), sorted(rng.choices(range(len(text)), k=2))
    line = rng.choice(text.split(", "))
    return rng.choice(
        [
            raw[:start],
            raw[:start] + raw[stop:],
            raw[:stop] + raw[start:],
            raw[:start] + rng.randbytes(1) + raw[start + 1 :],
            raw[:start] + rng.choice([b"9" * 5000, b"e999", b"-", b"[" * 50_000]) + raw[start:],
            text.replace(line, f"{line}, {line}").encode(),
            text.encode(rng.choice(ENCODINGS)),
        ]
    )


def mutated(rng, document, donors):
    """The bytes of a damaged copy. `donors` has the values that each key has in other files."""
    document = copy.deepcopy(document)
    if rng.random() < 0.1:
        return damaged(rng, json.dumps(document))
    for _ in range(rng.choice([1, 1, 1, 2, 2, 3])):
        alter(rng, document, donors)
    return json.dumps(document).encode()
