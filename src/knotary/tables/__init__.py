"""Working on stored tables with DuckDB: sessions, SQL and memory."""
