"""From parsed documents to nodes, edges and mentions, with the model's dictionaries and rules."""
