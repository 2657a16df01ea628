"""The decorator of internal immutable dataclasses."""

from collections.abc import Callable
from dataclasses import dataclass, field, fields
from functools import cache
from operator import attrgetter
from typing import Any, dataclass_transform, overload


@overload
def define_record[T](cls: type[T], /) -> type[T]: ...
@overload
def define_record[T](*, eq: bool = True, kw_only: bool = False) -> Callable[[type[T]], type[T]]: ...
@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def define_record(cls: Any = None, /, *, eq: bool = True, kw_only: bool = False) -> Any:
    """Define a dataclass that is frozen for the type checker, and compiles only its `__init__`.

    `dataclass(frozen=True)` compiles six methods per class, which takes a fifth of a small run.
    """

    def define_class(cls: Any) -> Any:
        cls.__repr__ = _format_record
        if eq:
            cls.__eq__, cls.__hash__ = _is_equal, _hash_record
        return dataclass(cls, eq=False, repr=False, kw_only=kw_only)

    return define_class if cls is None else define_class(cls)


@cache
def _create_key_getter(cls: Any) -> Callable[[object], object]:
    return attrgetter("__class__", *(definition.name for definition in fields(cls) if definition.compare))


def _is_equal(self: Any, other: object) -> bool:
    get_key = _create_key_getter(self.__class__)
    return self is other or (self.__class__ is other.__class__ and get_key(self) == get_key(other))


def _hash_record(self: Any) -> int:
    return hash(_create_key_getter(self.__class__)(self))


def _format_record(self: Any) -> str:
    values = (f"{item.name}={getattr(self, item.name)!r}" for item in fields(self) if item.repr)
    return f"{type(self).__qualname__}({', '.join(values)})"
