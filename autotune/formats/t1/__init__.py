"""Turns a T1 file, the input format that auto-tuners share, into a study.

Other tools `eval` its strings. Here they are parsed, and whatever cannot be carried over is named.
"""
