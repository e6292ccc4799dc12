"""Share among threads something that serves one caller at a time."""

from collections.abc import Callable
from typing import Generic, TypeVar

T = TypeVar("T")


class Pool(Generic[T]):
    """Holds as many as ever had to run at once. One that fails is never given back, and so is dropped."""

    def __init__(self, make: Callable[[], T]) -> None:
        self._make = make
        self._idle = [make()]

    def take(self) -> T:
        try:
            return self._idle.pop()  # atomic, as is append
        except IndexError:
            return self._make()

    def give_back(self, taken: T) -> None:
        self._idle.append(taken)
