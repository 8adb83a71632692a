"""Records that every call makes and reads."""

from typing import Any, ClassVar, Self


class Record:
    """For a dataclass with slots that is used as a named tuple would be, and so never changed.

    Python makes and reads one several times as quickly as a named tuple or a frozen dataclass.
    """

    __slots__: ClassVar[tuple[str, ...]] = ()

    def _replace(self, **changes: Any) -> Self:
        copy = type(self)(*[getattr(self, name) for name in self.__slots__])
        for name, value in changes.items():
            setattr(copy, name, value)
        return copy
