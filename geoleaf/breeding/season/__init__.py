"""A season's readings, from runs or tables, and the folder that stores them."""
