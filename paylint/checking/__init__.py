"""One check: run the rules, then set aside what is suppressed or already known."""
