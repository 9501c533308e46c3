import numpy as np
from numpy.typing import NDArray


def roots_of_unity(length: int) -> NDArray[np.complex128]:
    return np.exp(-2j * np.pi * np.arange(length) / length)


def transform(x: NDArray[np.complex64], inverse: bool) -> dict[str, NDArray[np.complex128]]:
    precise = x.astype(np.complex128)
    return {"y": np.fft.ifft(precise) if inverse else np.fft.fft(precise)}
