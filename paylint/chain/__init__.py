"""The hops between a customer and a money call, and which of them gives up first."""
