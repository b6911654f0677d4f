from knotary.runtime.process import run_service
from knotary_graph.assembly import serve_builder

run_service("builder", serve_builder)
