"""`tune`: a call that stands for a `[python]` study."""
