"""Surveys made of handheld photos."""
