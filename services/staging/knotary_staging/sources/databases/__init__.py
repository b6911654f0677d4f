"""Reads the tables and queries of databases, as they are at one moment."""
