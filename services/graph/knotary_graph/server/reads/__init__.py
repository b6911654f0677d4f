"""The typed reads: nodes, edges, search, places, traces and history."""
