from knotary.runtime.process import run_service
from knotary_graph.assembly import serve_both

run_service("graph", serve_both)
