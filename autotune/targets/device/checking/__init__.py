"""The checks that follow every launch, their tolerances, and whether they can fail."""
