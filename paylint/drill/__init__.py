"""A loopback payment provider that takes the money and loses the reply, for users' tests and for ours.

pytest imports this package on every run, so it imports nothing itself.
"""
