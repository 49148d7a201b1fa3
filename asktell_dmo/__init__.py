"""Dynamic, constrained, multi-objective optimisation through ask and tell."""

import lazy_loader

__version__ = "0.1.0"  # The build backend reads it from this line.

# __init__.pyi lists the public names. Each is imported on first use, to keep start-up fast.
__getattr__, _, __all__ = lazy_loader.attach_stub(__name__, __file__)
__all__.remove("testing")  # It needs an extra, which `import *` and `help` must not require.
__dir__ = __all__.copy
