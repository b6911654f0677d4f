"""The queue, and what its jobs did."""
