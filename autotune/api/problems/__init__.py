"""Studies that are tuned for several problems at once."""
