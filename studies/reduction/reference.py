import numpy as np
from numpy.typing import NDArray


def between_one_and_two(n: int) -> NDArray[np.float32]:
    """No value is near zero, so every element that is lost or counted twice shows in the sum."""
    return np.random.default_rng(0).random(n, dtype=np.float32) + np.float32(1)


def total(x: NDArray[np.float32]) -> dict[str, np.float64]:
    return {"total": x.sum(dtype=np.float64)}
