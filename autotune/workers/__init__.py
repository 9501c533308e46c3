"""Supervised processes, so that no configuration can hang or crash the tuner."""
