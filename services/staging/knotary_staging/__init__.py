"""Collects and reads sources, and does every merge and join."""
