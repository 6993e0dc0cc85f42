"""Importing this fills the registry. Each module has one family of ATen's operators."""

import importlib
import pkgutil

for module in pkgutil.iter_modules(__path__):
    importlib.import_module(f".{module.name}", __name__)
