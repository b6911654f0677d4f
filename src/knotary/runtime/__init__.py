"""A service's process: logs, NATS, leases, gRPC, HTTP and metrics."""
