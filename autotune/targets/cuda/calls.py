"""Calls into the CUDA driver, whose functions return a status before their results."""

from typing import Any

from cuda.bindings import driver


class CudaError(Exception):
    def __init__(self, status: Any) -> None:
        _, text = driver.cuGetErrorString(status)
        super().__init__(f"{status.name} ({text.decode()})" if text else status.name)
        self.name: str = status.name


def checked(returned: tuple[Any, ...]) -> Any:
    """Gives the call's result, or a tuple of them if it has several. Raises `CudaError`."""
    status, *results = returned
    if status != driver.CUresult.CUDA_SUCCESS:
        raise CudaError(status)
    return results[0] if len(results) == 1 else tuple(results)
