"""How far `auto` runs ahead of its results, and what that costs in time."""

import random

import pytest

from autotune.formats.recording import Entry, Recording
from autotune.model import Status
from autotune.strategies import STRATEGIES, Brief
from autotune.strategies.bayes.pacing import batch_size
from autotune.strategies.history import MAX_PENDING, History
from benchmarks import held_out
from benchmarks.builders import BUILD_S, Builders
from benchmarks.recorded import Case, search
from tests.strategies.driving import bowl, everything, observe, tiles

auto = STRATEGIES["auto"]


def test_the_next_round_waits_for_most_of_the_last_but_not_for_all():
    strategy = auto(Brief(tiles(), trials=200))
    first = strategy.ask(100)
    answers = []
    for config in first[:9]:
        strategy.tell(observe(config, bowl(config)))
        answers.append(len(strategy.ask(100)))
    assert len(first) == 12
    assert answers == [0] * 8 + [9]


@pytest.mark.parametrize("budget", [32, 200, None])
def test_eight_devices_never_wait_for_each_other(budget):
    strategy = auto(Brief(tiles(), trials=budget))
    running = list(strategy.ask(8))
    for _ in range(12):
        config = running.pop(0)
        strategy.tell(observe(config, bowl(config)))
        running += strategy.ask(1)
        assert len(running) == 8


@pytest.mark.parametrize("budget", [1, 40, 70, 1000, None])
def test_it_never_stalls_or_exceeds_the_limit_in_any_order(budget):
    space, rng = tiles(), random.Random(budget or 0)
    history, untried = History(space, budget), everything(space)
    for _ in range(300):
        wanted = rng.choice([1, 3, 30, 180])
        for _ in range(count := batch_size(history, wanted)):
            history.propose(space.locate(untried.pop()))
        assert count <= wanted
        assert 0 < len(history.pending) <= MAX_PENDING
        for config in rng.sample(list(history.pending), rng.randint(1, len(history.pending))):
            history.record(observe(config, rng.choice([None, 1.0])))


def test_simulated_builders_work_side_by_side_and_find_the_optimum():
    entries = {c: Entry(Status.OK, bowl(c), (bowl(c),)) for c in everything(tiles())}
    case = Case("bowl-none", Recording("none", entries))
    done = search(case, "auto", 0, 100, queue=Builders(0))
    assert len(set(done.tried)) == 100
    assert case.score(done.tried) == 1
    assert done.elapsed_s[-1] < 100 * BUILD_S / 6


def test_a_held_out_kernel_has_no_say_in_the_settings():
    first, second = held_out.GRID[:2]
    merits = {first: [("a", 1.0), ("b", 0.8)], second: [("a", 0.5), ("b", 0.9)]}
    assert held_out.best_without("a", merits) == second
    assert held_out.best_without("b", merits) == held_out.best_without(None, merits) == first
