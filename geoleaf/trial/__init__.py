"""A whole trial: its `geoleaf.toml`, the steps that run it, and the results that join its surveys."""
