"""A kernel's arguments: how a study writes them, how a kernel declares them, and setting them."""
