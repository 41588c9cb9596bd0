"""Which case runs next, and where it may."""

from __future__ import annotations

import threading
from collections import Counter, deque

MOST_ATTEMPTS = 3


class Backlog:
    """Cases by position. One that has lost a worker runs alone on its host from then on, so that
    a case that brings hosts down does not take others with it."""

    def __init__(self, count: int) -> None:
        self._waiting = deque(range(count))
        self._hosts: dict[int, str] = {}  # of the running cases
        self.losses: Counter[int] = Counter()
        self._changed = threading.Condition()

    @property
    def is_done(self) -> bool:
        with self._changed:
            return not self._waiting and not self._hosts

    def _has_case_for(self, host: str) -> bool:
        if not self._waiting:
            return False
        beside = [position for position, other in self._hosts.items() if other == host]
        return not beside or not any(self.losses[p] for p in (self._waiting[0], *beside))

    def take(self, host: str, timeout_s: float) -> int | None:
        with self._changed:
            self._changed.wait_for(lambda: self.is_done or self._has_case_for(host), timeout_s)
            if not self._has_case_for(host):
                return None
            position = self._waiting.popleft()
            self._hosts[position] = host
            return position

    def settle(self, position: int, *, again: bool = False) -> None:
        with self._changed:
            del self._hosts[position]
            if again:
                self._waiting.appendleft(position)
            self._changed.notify_all()
