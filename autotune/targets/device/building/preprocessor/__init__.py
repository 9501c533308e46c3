"""A C preprocessor for looking at a kernel. What it produces is never compiled.

OpenCL cannot be asked to preprocess, and only a driver knows which macros it defines. So a
condition here may be undecided, and then each of its branches counts as possibly compiled.
"""
