"""Ground: from a prompt to what the graph knows of it: the entities that it names, their facts, and passages."""
