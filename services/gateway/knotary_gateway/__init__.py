"""HTTP and MCP in front of the gRPC API."""
