"""Organisations in text."""
