"""Disease severity per plot, from images of a field trial.

Every command is also a function here, such as `geoleaf.score`, and returns a result that the next one takes.
The public names are listed in `__init__.pyi`. They load on first use, so the command line starts quickly.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
