"""PAY2xx: the states that a payment can be in."""
