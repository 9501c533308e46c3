"""Whether each parameter reaches the kernel as its user expects."""
