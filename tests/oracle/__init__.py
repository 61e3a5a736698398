"""An oracle for the fault engine: generated payment programs, and what they really do under each fault.

`grammar.generate(seed)` writes a program; `runner.observe_all(programs)` runs programs against the drill provider.
"""
