"""The model over configurations and problems."""

from itertools import product

import numpy as np
import pytest

from autotune.model import Config
from autotune.strategies.joint.model import JointModel

VALUES = [[1, 2, 4, 8], [16, 32, 64]]
POINTS = list(product(range(4), range(3)))


def outlook(seed):
    rng = np.random.default_rng(seed)
    known = {n: {POINTS[i]: rng.uniform(0.5, 1) for i in rng.choice(12, 4)} for n in range(3)}
    model = JointModel(VALUES, [Config({"n": n}) for n in (8, 64, 512)])
    return model.outlook(known, np.repeat(range(3), 12), np.array(POINTS * 3, dtype=np.int32))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("batches", [[[1, 14, 30, 2]], [[1], [14, 30], [2]]])
def test_assuming_cells_tried_leaves_the_variance_that_their_results_would(seed, batches):
    found, cells = outlook(seed), [1, 14, 30, 2]
    explained, before = found.forecast.explained, found.forecast.variance.copy()
    shared = found.process.covariance(found.cells, found.cells[cells])
    shared -= explained @ explained[cells].T
    among = shared[cells] + found.process.weights.noise * np.eye(len(cells))
    expected = before - (shared * np.linalg.solve(among, shared.T).T).sum(axis=1)
    for batch in batches:
        found.assume_tried(batch)
    assert found.forecast.variance == pytest.approx(expected, abs=1e-4)
    assert (expected[cells] < before[cells]).all()
