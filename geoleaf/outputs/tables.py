"""Tidy CSV."""

from geoleaf.files.own_csv import write_csv

__all__ = ["write_csv"]
