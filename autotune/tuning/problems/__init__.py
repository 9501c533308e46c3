"""One run over many problems: the shared search, and the choice of what to keep."""
