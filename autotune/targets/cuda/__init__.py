"""CUDA kernels, built by NVRTC and launched through the driver API."""
