"""The typed reads: schema, nodes, edges, search, near, traces, history and staging's lists."""
