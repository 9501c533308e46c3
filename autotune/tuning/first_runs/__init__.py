"""Keeps a slow first run, such as one that compiles, out of the timings and the cut-offs."""
