"""Tunes OpenCL kernels and command lines, and never lets a wrong answer win."""
