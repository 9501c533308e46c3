"""Supervised worker processes, and the pools of them that build and measure."""
