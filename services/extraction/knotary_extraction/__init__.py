"""Turns mail into documents, persons, organisations and mentions, by rules alone."""
