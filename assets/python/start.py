"""How the program starts Python: `start.py MODULE ARGS` calls `wavepong.MODULE.main(ARGS)` of the package beside it."""
import importlib
import os
import sys

if __name__ == "__main__":
    # Python has put this folder first, unless PYTHONSAFEPATH is set. Only the package is to be found there.
    folder = os.path.dirname(os.path.realpath(__file__))
    others = [entry for entry in sys.path if entry != folder]
    sys.path[:] = [folder, *others]
    module = importlib.import_module(f"wavepong.{sys.argv[1]}")
    sys.path[:] = others
    sys.exit(module.main(sys.argv[2:]))
