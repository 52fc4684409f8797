"""A module for each family of causes: their facts, traits, words, advice and rules.

Every module here is imported, which registers its types and rules. A new family needs no other change.
"""

from importlib import import_module
from pkgutil import iter_modules

for _module in iter_modules(__path__):
    import_module(f"{__name__}.{_module.name}")
