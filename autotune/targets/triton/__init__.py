"""Checked, timed launches of a Triton kernel inside the caller's own process.

Only `target` is imported without Triton and PyTorch.
"""
