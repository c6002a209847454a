"""`python -m memest.family` checks a family file against transformers. It has no Python API."""
