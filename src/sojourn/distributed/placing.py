"""Which of a cluster's threads works on which parts."""

from collections.abc import Mapping, Sequence


def placed(
    holders: Sequence[Sequence[str]], threads: Mapping[str, int], sizes: Sequence[int] | None
) -> list[tuple[str, list[int]]]:
    """For each thread that has any work, its worker and the numbers of its parts.

    A part stays with a worker that holds it. Given their `sizes`, parts beyond a worker's share go
    to another, which is worth it only if they are to be used many times.

    Examples
    --------
    >>> placed([["a"], ["a"], ["a"], ["b"]], {"a": 1, "b": 1}, None)
    [('a', [0, 1, 2]), ('b', [3])]
    >>> placed([["a"], ["a"], ["a"], ["b"]], {"a": 1, "b": 1}, [5, 5, 5, 5])
    [('a', [0, 1]), ('b', [3, 2])]
    """
    weights = sizes or [1] * len(holders)
    room = {name: sum(weights) * count / sum(threads.values()) for name, count in threads.items()}
    own: dict[str, list[int]] = {name: [] for name in threads}

    def give(part: int, name: str) -> None:
        own[name].append(part)
        room[name] -= weights[part]

    leftovers = []
    # A part that has been copied can go to whichever holder has room left.
    for part in sorted(range(len(holders)), key=lambda part: len(holders[part])):
        name = max(room.keys() & set(holders[part]), key=room.__getitem__, default=None)
        if name is not None and (sizes is None or room[name] > 0):
            give(part, name)
        else:
            leftovers.append(part)
    for part in leftovers:
        give(part, max(room, key=room.__getitem__))
    return [
        (name, parts[thread :: threads[name]])
        for name, parts in own.items()
        for thread in range(min(threads[name], len(parts)))
    ]
