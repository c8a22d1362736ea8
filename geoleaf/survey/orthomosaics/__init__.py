"""Surveys made of orthomosaics."""
