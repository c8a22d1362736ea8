"""Surveys made of raw drone frames."""
