"""gRPC as every service and client uses it."""
