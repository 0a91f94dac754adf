"""Halves the time that each Python of a test takes to import TensorFlow.

Only during that import, it takes the objects made so far out of the garbage collector's sight, and
hides two large packages that Keras would load for its plots. CI also runs programs without this.
"""

import gc
import sys


class Finder:
    @staticmethod
    def find_spec(name, path=None, target=None):
        spec = getattr(sys.modules.get("tensorflow"), "__dict__", {}).get("__spec__")
        if getattr(spec, "_initializing", False):
            gc.freeze()
            if name in ("matplotlib", "IPython"):
                raise ModuleNotFoundError(f"No module named {name!r}", name=name)


sys.meta_path.insert(0, Finder)
