"""From a document's bytes to a stored row with its text and what the rules find in it."""
