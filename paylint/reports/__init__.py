"""The outcome of a check in each format."""
