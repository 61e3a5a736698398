"""`python -m paylint`."""

from paylint.cli import main

main()
