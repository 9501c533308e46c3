"""Files that other programs read or write. Plain values go in and come out."""
