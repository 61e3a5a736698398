"""An interpreter that runs code on paper, with one fault injected at one call."""
