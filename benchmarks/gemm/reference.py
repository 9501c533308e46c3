import numpy as np
from numpy.typing import NDArray


def matrix_product(
    a: NDArray[np.float32], b: NDArray[np.float32]
) -> dict[str, NDArray[np.float64]]:
    return {"c": np.matmul(a, b, dtype=np.float64)}
