"""Two-step annotation: an expert draws a line on each lesion, and several workers outline it."""
