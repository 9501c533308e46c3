import numpy as np
from numpy.typing import NDArray


def row_sums(x: NDArray[np.float32]) -> dict[str, NDArray[np.float64]]:
    return {"sums": x.sum(axis=1, dtype=np.float64)}
