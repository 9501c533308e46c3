"""A kernel's source, its headers and options, and the programs that are built from them."""
