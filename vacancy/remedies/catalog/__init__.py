"""The fixes that Vacancy knows, a module for each family.

Every module here is imported, which registers its fixes. A new module needs no other change.
"""

from importlib import import_module
from pkgutil import iter_modules

for _module in iter_modules(__path__):
    import_module(f"{__name__}.{_module.name}")
