"""The built-in studies. A folder with a ``definition.py`` is one, and nothing else lists it."""
