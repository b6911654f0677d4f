"""The model: its canvas, its entities and its text."""
