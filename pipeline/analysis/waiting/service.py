"""The wait in a queue, from the moments at which people left it."""

import numpy as np

GAPS, GAPS_S = 60, 120
"""The pace comes from this many departures, or from this long if that holds more."""
FEWEST_GAPS, UNKNOWN_FOR_S = 3, 30
CHANGE_SIGMAS, CHANGE_GAPS = 4, 5
STOPPAGE = 3
"""A gap that is this many times any other was a stoppage, and says nothing of the pace since."""
LATE_S = 4
"""A departure can be noticed this late."""


def expected_wait_s(people: float, departures: np.ndarray, now: float) -> float | None:
    """Returns the wait behind `people`, or None while too little has been seen.

    `departures` and `now` are on a clock that runs only while somebody is queueing, so that an idle
    counter does not pass for a slow one. The first of `departures` is when watching began.
    """
    if people < 0.5:
        return 0.0
    count = max(GAPS, int((departures > now - GAPS_S).sum()))
    gaps, since_last_s = np.diff(departures[-count - 1 :]), now - departures[-1]
    if len(gaps) < FEWEST_GAPS and now - departures[0] < UNKNOWN_FOR_S:
        return None
    if not len(gaps):
        return float(since_last_s)
    gaps = _since_change(_since_stoppage(gaps))
    # A queue that has stalled may well stand for as long again.
    overdue_s = max(0, since_last_s - gaps.max() - LATE_S)
    return float(people * (gaps.sum() + overdue_s) / len(gaps) + overdue_s)


def _since_stoppage(gaps: np.ndarray) -> np.ndarray:
    longest = int(gaps.argmax())
    before, after = gaps[:longest], gaps[longest + 1 :]
    # A gate that lets people through in batches stops every time, so it must have run for long.
    has_resumed = len(after) >= 2 * CHANGE_GAPS and after.sum() > UNKNOWN_FOR_S
    if has_resumed and gaps[longest] > STOPPAGE * max(before.max(initial=0), after.max()):
        return np.delete(gaps, longest)
    return gaps


def _since_change(gaps: np.ndarray) -> np.ndarray:
    """Returns the gaps since the pace last changed by more than chance explains, or all of them."""
    early = np.arange(CHANGE_GAPS, len(gaps) - CHANGE_GAPS + 1)
    if not len(early):
        return gaps
    late, sums = len(gaps) - early, gaps.cumsum()[early - 1]
    step = np.abs(sums / early - (gaps.sum() - sums) / late)
    # Differences between neighbours measure the scatter without the step itself.
    scatter = np.sqrt(np.mean(np.diff(gaps) ** 2) / 2) + 0.05 * gaps.mean() + 1e-9
    sigmas = step / (scatter * np.sqrt(1 / early + 1 / late))
    return gaps[early[sigmas.argmax()] :] if sigmas.max() > CHANGE_SIGMAS else gaps
