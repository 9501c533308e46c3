"""The target of a `[python]` study: a function that is called inside a worker."""
