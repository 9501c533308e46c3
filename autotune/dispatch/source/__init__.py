"""Writes rules as a Python module or a C header that needs nothing else."""
