"""The error that ends a run with one clear line and exit status 2."""


class PaylintError(Exception):
    """A wrong call, bad settings or a missing path. The message is shown as it is."""
