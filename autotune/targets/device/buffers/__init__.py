"""A study's buffers: their types, their data, and how each configuration lays them out."""
