"""PAY4xx: the code that settles a payment whose outcome was not known."""
