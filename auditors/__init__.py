"""One module a config format: text in, hops with their places out."""
