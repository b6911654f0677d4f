"""Turns mail and documents into persons, organisations, assets, events and mentions, by rules alone."""
