"""Hashes, atomic writes and the cache."""
