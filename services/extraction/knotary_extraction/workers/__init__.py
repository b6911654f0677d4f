"""Spreads the parsing of new documents over this machine's cores, and over remote workers."""
