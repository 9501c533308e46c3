"""OpenCL kernels, timed by device events and checked on the device."""
