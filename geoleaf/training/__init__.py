"""Fitting, teaching and evaluating models."""
