"""What makes a worker for any device API quick to start. The user's own settings stand."""


def set_quick_start(environment: dict[str, str]) -> None:
    # Without this, importing numpy starts a spinning thread for every core in each worker.
    environment.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
    # A worker uses one queue, and NVIDIA's driver would set up eight channels for each context.
    environment.setdefault("CUDA_DEVICE_MAX_CONNECTIONS", "1")
