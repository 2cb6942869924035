"""A bounded cache for values that are costly to compute and never change."""

from collections import OrderedDict
from collections.abc import Callable, Hashable
from threading import Lock
from typing import Generic, TypeVar

K = TypeVar("K", bound=Hashable)
V = TypeVar("V")


class Memo(Generic[K, V]):
    """Forgets the least recently used first. Threads that race may each compute the value."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._values: OrderedDict[K, V] = OrderedDict()
        self._lock = Lock()

    def get(self, key: K) -> V | None:
        with self._lock:
            value = self._values.get(key)
            if value is not None:
                self._values.move_to_end(key)
            return value

    def put(self, key: K, value: V) -> V:
        with self._lock:
            self._values[key] = value
            if len(self._values) > self._size:
                self._values.popitem(last=False)
            return value

    def recall(self, key: K, compute: Callable[[], V]) -> V:
        value = self.get(key)
        return self.put(key, compute()) if value is None else value

    def discard(self, is_unwanted: Callable[[V], bool]) -> bool:
        """Whether there was any such value."""
        with self._lock:
            unwanted = [key for key, value in self._values.items() if is_unwanted(value)]
            for key in unwanted:
                del self._values[key]
            return bool(unwanted)
