"""Builds each snapshot of the graph, and serves it."""
