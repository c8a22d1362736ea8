"""Turning images, plots and a model into a run."""
