"""The Python client. It imports gRPC and no engine; Arrow only when rows are asked for as Arrow."""
