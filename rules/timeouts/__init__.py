"""How long a money call waits, and what cuts it short."""
