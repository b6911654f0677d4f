"""What people write for Neo4j and the engine lacks: rewritten where that is exact, and else explained."""
