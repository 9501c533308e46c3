import numpy as np
from numpy.typing import NDArray
from scipy.signal import oaconvolve


def correlated(
    image: NDArray[np.float32], weights: NDArray[np.float32]
) -> dict[str, NDArray[np.float64]]:
    reversed_weights = weights[::-1, ::-1].astype(np.float64)
    return {"filtered": oaconvolve(image.astype(np.float64), reversed_weights, mode="same")}
