"""A recording of another run, on which a search can be studied without the device."""
