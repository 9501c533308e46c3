"""Ask and tell over several problems at once."""

from autotune.strategies import SMALL_SPACE, STRATEGIES, StrategyFactory
from autotune.strategies.exhaustive import Exhaustive
from autotune.strategies.joint.base import JointBrief, JointStrategy, Separately


def joint_strategy(factory: StrategyFactory, brief: JointBrief) -> JointStrategy:
    """Only `auto` shares what it learns between the problems."""
    if factory is not STRATEGIES["auto"]:
        return Separately(factory, brief)
    if all(own.space.count.valid <= (own.trials or SMALL_SPACE) for own in brief.briefs):
        return Separately(Exhaustive, brief)
    from autotune.strategies.joint.search import JointSearch  # It loads scipy.

    return JointSearch(brief)
