"""Putting a layout on a flight: by its rows, or by registering it to other flights."""
