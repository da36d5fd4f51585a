"""Ctrl-C at each point of a call at which Python could deliver it."""

import inspect
import itertools
import sys


def interruptions(work):
    """Call `work` again and again, interrupt it one point later each time, and yield after each.

    The points are where a Python function starts, and where a built-in one returns.
    """
    for point in itertools.count():
        left = point

        def interrupt(frame, event, argument):
            nonlocal left
            if frame.f_code.co_flags & inspect.CO_GENERATOR:  # closing one swallows the error
                return
            if event in ("call", "c_return") and (left := left - 1) < 0:
                raise KeyboardInterrupt

        sys.setprofile(interrupt)
        try:
            work()
        except KeyboardInterrupt:
            pass
        finally:
            sys.setprofile(None)
        if left >= 0:
            return
        yield point
