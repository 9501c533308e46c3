"""The Gaussian process, and what it is given."""

from itertools import combinations

import numpy as np
import pytest

from autotune.strategies.bayes.acquisition import choose_batch
from autotune.strategies.bayes.axes import parameter_axis
from autotune.strategies.bayes.process import GaussianProcess
from autotune.strategies.bayes.scores import normal_scores
from autotune.strategies.bayes.trade_offs import TRADE_OFF_WEIGHT, TradeOffs


def test_it_learns_which_parameter_matters():
    rng = np.random.default_rng(0)
    process = GaussianProcess([parameter_axis([1, 2, 4, 8, 16])] * 6)
    points, unseen = rng.integers(5, size=(2, 40, 6), dtype=np.int32)
    effect = np.array([-1.0, 1.5, -0.5, 1.0, -1.0])
    for _ in range(2):
        process.fit(points, effect[points[:, 2]])
    forecast = process.forecast(points, effect[points[:, 2]], unseen)
    assert forecast.mean == pytest.approx(effect[unseen[:, 2]], abs=0.1)


def test_results_overrule_the_leaning_toward_powers_of_two():
    process = GaussianProcess([parameter_axis([16, 24, 32, 48, 64, 96, 128])])
    points, unseen = np.arange(5, dtype=np.int32)[:, None], np.array([[5], [6]], dtype=np.int32)
    odd, even = process.forecast(points, np.array([-1.0, 1, -1, 1, -1]), unseen).mean
    assert odd > even


@pytest.mark.parametrize(
    "values", [[0, 1, 2], [-1, 0, 1], [1, 1.0, True], [0, 0.0, False], [1, "a", 2]]
)
def test_any_values_are_a_finite_distance_apart(values):
    indices = np.arange(len(values))
    distances = parameter_axis(values).distances(indices, indices).sum(axis=0)
    assert np.isfinite(distances).all()
    assert ((distances > 0) == (indices[:, None] != indices)).all()


def test_a_cut_off_scores_below_a_result_at_its_bound():
    scores = normal_scores(np.array([1.0, 2, 2, 3, 4, 5]), np.arange(6) == 2)
    assert scores[0] > scores[1] > scores[2] > scores[5]


def test_a_batch_skips_the_twin_of_a_pending_point():
    covariance = np.array([[1, 0.99, 0], [0.99, 1, 0], [0, 0, 1]])
    mean = np.array([0.5, 0.5, 0.2])
    assert choose_batch(mean, covariance, np.ones(3), best=1.0, pending=1, count=1) == [2]


def test_trade_offs_are_the_sum_over_all_pairs_of_sizes():
    axes = [parameter_axis([1, 2, 4, 8, 16])] * 4 + [parameter_axis(list("abcde"))]
    points = np.random.default_rng(0).integers(5, size=(9, 5), dtype=np.int32)
    sizes = points[:, :4] / 2 - 1
    products = np.array([sizes[:, a] * sizes[:, b] for a, b in combinations(range(4), 2)])
    expected = TRADE_OFF_WEIGHT * products.T @ products / len(products)
    assert TradeOffs(axes).covariance(points, points) == pytest.approx(expected, abs=1e-6)
    assert TradeOffs(axes).variance(points) == pytest.approx(expected.diagonal(), abs=1e-6)


def test_one_size_alone_has_no_trade_off():
    points = np.arange(3, dtype=np.int32)[:, None]
    assert not TradeOffs([parameter_axis([1, 2, 4])]).covariance(points, points).any()
