"""`python -m paylint`."""

import os
import sys

# Python puts the working folder first, where the checked project's `yaml.py` would be imported for the library.
if sys.path[0] == os.getcwd():
    del sys.path[0]

from paylint.cli import main

main()
