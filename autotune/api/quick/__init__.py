"""Turns a line of `autotune quick` into the study that it stands for."""
