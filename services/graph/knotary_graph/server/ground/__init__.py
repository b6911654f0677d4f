"""Ground: from a prompt to what the graph knows about the entities that it names."""
