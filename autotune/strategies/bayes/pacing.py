"""How far the proposals may run ahead of the results.

A proposal cannot learn from those that are still pending. That costs most at the start, when each
result changes the model a lot, so the search begins in small rounds. It proposes the next round
when most of the last one is in, and does not wait for the slowest builds.
"""

from autotune.strategies.history import History

FIRST_ROUND = 12
# Rounds grow by one proposal for this many results, once that makes them larger than the first.
RESULTS_PER_PENDING = 4
# The share of a round that may still be pending when the next one is proposed.
STRAGGLERS = 0.25
# A batch costs little more than one proposal, so a full queue is topped up several at a time.
MIN_REFILL = 4


def batch_size(history: History, wanted: int) -> int:
    """How many of the `wanted` proposals to make now. It is 0 only while others are pending."""
    pending = len(history.pending)
    earned = (len(history) - pending) // RESULTS_PER_PENDING
    limit = min(max(FIRST_ROUND, earned), history.max_pending)
    room = limit - pending
    if wanted <= room:  # A few devices or builders never run far ahead, so they need not wait.
        return wanted
    if earned < history.max_pending:
        return room if pending <= STRAGGLERS * limit else 0
    return room if room >= MIN_REFILL else 0
