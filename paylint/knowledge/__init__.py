"""What is known about libraries, providers and the words of payment code, read from TOML."""
