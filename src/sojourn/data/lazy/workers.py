"""Where the work on each part of the data is done. `sojourn.distributed` has the other kind."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any


class Later:
    """A call that has not been made yet. Its arguments may be such calls too."""

    def __init__(self, function: Callable[..., Any], *arguments: Any) -> None:
        self.function, self.arguments = function, arguments


def made(value: Any) -> Any:
    return value.function(*map(made, value.arguments)) if isinstance(value, Later) else value


class Workers:
    """This process. It makes each part when its turn comes, and remembers only the last two."""

    #: Whether parts are worked on side by side, and results for each row are left to be computed.
    distributed = False
    #: Set by a caller who will go through all the parts many times.
    repeated = False

    def __init__(self) -> None:
        self._last: dict[Any, Any] = {}

    def _made(self, part: Any) -> Any:
        """The one that was made first is forgotten first: a part is answered after the next one
        has been probed, and is then done with."""
        if part not in self._last:
            self._last = dict(list(self._last.items())[-1:])
            self._last[part] = made(part)
        return self._last[part]

    def later(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """A handle for what a call will give. Its arguments may be handles."""
        return Later(function, *arguments)

    def kept(self, handles: Sequence[Any]) -> list[Any]:
        """The same, for values that will be used many times."""
        return list(handles)

    def each_later(self, function: Callable[[Any], Any], parts: Sequence[Any]) -> list[Any]:
        """`kept` handles for a function of each part."""
        return [Later(function, part) for part in parts]

    def map(
        self, function: Callable[..., Any], calls: Iterable[tuple[Any, ...]], bulky: bool = False
    ) -> Iterator[Any]:
        """The result of each call, in order. A call is a handle and then any plain arguments.

        `bulky` results must not all be held at once.
        """
        return (function(self._made(part), *others) for part, *others in calls)

    def collection(self, function: Callable[..., Any], calls: Sequence[tuple[Any, ...]]) -> Any:
        """If `distributed`: each part's results for its rows, not yet computed."""
        raise NotImplementedError
