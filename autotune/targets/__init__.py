"""What can be tuned. Each target is a folder here, and one line in `registry.py`."""
