"""Teaching a model from scribbles, in seconds and with no torch."""
