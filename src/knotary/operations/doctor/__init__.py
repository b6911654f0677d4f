"""What `knotary doctor` looks at. It starts no service and mends nothing."""
