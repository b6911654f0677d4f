from knotary.runtime.process import run_service
from knotary_graph.assembly import serve_server

run_service("server", serve_server)
