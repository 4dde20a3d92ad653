"""Waiting for conditions, never for a fixed time."""

import inspect
import time


def describe(condition):
    try:
        return " ".join(inspect.getsource(condition).split())
    except (OSError, TypeError):
        return repr(condition)


def wait_until(condition, timeout=60, what=None, longest_pause=0.5):
    """Returns condition's first true result. A failed assertion or command in it means "not yet"."""
    __tracebackhide__ = True
    deadline, pause = time.monotonic() + timeout, 0.05
    while True:
        try:
            if result := condition():
                return result
            last = f"it last returned {result!r}"
        except AssertionError as error:
            last = f"it last failed with: {error}"
        if time.monotonic() > deadline:
            raise AssertionError(f"waited {timeout} s for {what or describe(condition)}\n{last}")
        time.sleep(pause)
        pause = min(pause * 1.5, longest_pause)
