"""One module a rule, in a folder a family, with its manual page beside it."""
