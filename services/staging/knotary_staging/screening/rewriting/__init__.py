"""Writes what is left of a table, one file for each format. Every row that stays keeps its line."""
