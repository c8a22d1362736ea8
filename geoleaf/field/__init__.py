"""Reading a survey against its own field: a first pass learns the field, and pixels are classed by it."""
