"""The compiled engine. Not part of the public API."""
