"""When the next request to one model may leave. Nothing needs tuning.

Rate-limit headers give an allowance that is spent before anything is refused. Without them the pace is
learnt from refusals: each trims it, and it creeps back up while there are none.
"""

import asyncio
import math
import time
from collections import deque

from ..replies import Fault, Limits, Reply

_LEAST_RATE = 0.05
_LEAST_FIRST_GUESS = 8.0
# Timers fire late. Sends may catch up by this many seconds.
_SLACK = 0.02


class Pacer:
    """Requests are numbered as they leave, to tell news from before the last change of pace."""

    def __init__(self, most_per_second: float | None) -> None:
        self._most = most_per_second or math.inf
        self._queue = asyncio.Lock()
        self._released = False
        self._sent = 0
        self._last_second: deque[float] = deque()
        self._next_send = 0.0
        # Learnt from refusals: the rate as set at a time and a request's number.
        self._rate = math.inf
        self._set_at, self._set_after = 0.0, 0
        self._searching = True
        self._refused_in_a_row = 0
        # Read from headers: the last number that may leave, until a probe is due or the limit resets.
        self._allowed = math.inf
        self._told_by = 0
        self._probe_at = self._reset_at = self._limit = 0.0

    async def turn(self, requests: int) -> int:
        """Wait until these may be sent. Returns their number, to give back with the result."""
        async with self._queue:
            while not self._released and (delay := self._delay()) > 0:
                await asyncio.sleep(min(delay, 0.05))  # A reply may bring a new allowance meanwhile.
        now = time.monotonic()
        # A batch is one call to the server, however many requests it holds.
        gap = max(requests / self._most, 1 / self._learnt(now))
        self._next_send = max(self._next_send, now - _SLACK) + gap
        if self._rate == math.inf:
            self._last_second.append(now)
            while self._last_second[0] < now - 1:
                self._last_second.popleft()
        self._sent += 1
        return self._sent

    @property
    def pause(self) -> float:
        """Seconds until the next request may leave."""
        spent = self._sent >= self._allowed
        return max(self._next_send, spent * min(self._probe_at, self._reset_at)) - time.monotonic()

    def release(self) -> None:
        """Let all who wait go at once, because the model is being stopped."""
        self._released = True

    def learn(self, number: int, result: Reply | Fault) -> None:
        if result.limits:
            self._told(number, result.limits)
        if isinstance(result, Fault) and result.kind == "throttled":
            self._refused(number, result.wait_seconds)

    def _told(self, number: int, limits: Limits) -> None:
        if number < self._told_by or limits.limit < 1:
            return
        now = time.monotonic()
        self._told_by, self._limit = number, limits.limit
        # Requests can overtake each other, so keep a little in hand.
        self._allowed = number + limits.remaining - limits.limit // 50
        self._reset_at = now + limits.reset_seconds
        self._probe_at = now + min(max(limits.reset_seconds / limits.limit, 1.0), 60.0)

    def _refused(self, number: int, wait: float | None) -> None:
        now, accepted = time.monotonic(), number - self._set_after - 1
        if self._rate == math.inf:
            self._rate = max(len(self._last_second) - 1, _LEAST_FIRST_GUESS)
            self._pause(now, 0.25, wait)
        elif accepted < 0:
            if self._searching:  # One more of that last second's requests did not get through.
                self._rate = max(self._rate - 1, _LEAST_FIRST_GUESS)
            return
        else:
            self._refused_in_a_row = 0 if accepted else self._refused_in_a_row + 1
            # The share that got through says how far over the limit the pace is.
            trim = min(max(accepted / (accepted + 1), 0.8), 0.97) if accepted else 0.97
            self._rate = max(min(self._learnt(now), self._most) * trim, _LEAST_RATE)
            self._searching = False
            self._pause(now, 0.0 if accepted else 0.025 * 2 ** min(self._refused_in_a_row, 8), wait)
        self._set_at, self._set_after = max(now, self._next_send), self._sent

    def _pause(self, now: float, seconds: float, wait: float | None) -> None:
        """A wait of one second is often a few milliseconds rounded up. Only the refused one sits it out."""
        self._next_send = max(self._next_send, now + (wait if wait and wait > 1 else seconds))

    def _learnt(self, now: float) -> float:
        calm = max(now - self._set_at, 0.0)
        return self._rate * math.exp(min(0.7 * calm if self._searching else 0.01 * calm**2, 8.0))

    def _delay(self) -> float:
        now = time.monotonic()
        if self._sent >= self._allowed:
            if now < min(self._probe_at, self._reset_at):
                return min(self._probe_at, self._reset_at) - now
            self._allowed = self._sent + (self._limit if now >= self._reset_at else 1)
            self._probe_at = now + 1
        return self._next_send - now
