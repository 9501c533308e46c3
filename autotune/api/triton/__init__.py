"""Triton's autotuner, replaced. Only `entry` is imported without Triton and PyTorch."""
