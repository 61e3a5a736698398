"""Edits that are certainly right, made through libcst so that every other byte stays as it was."""
