"""A small shop that takes card payments."""
