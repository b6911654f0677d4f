"""Prometheus metrics. Nothing here is imported unless KNOTARY_METRICS_ADDRESS is set."""
