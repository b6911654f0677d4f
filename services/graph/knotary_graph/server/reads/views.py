"""Lists the views."""

from collections import defaultdict

from knotary.access.keys import Role
from knotary.runtime.rpc.server import current_caller
from knotary.v1.graph_pb2 import ListViewsResponse, ViewInfo
from knotary_graph.server.reading import Readings
from knotary_graph.snapshot.layout import node_tables


def list_views(readings: Readings) -> ListViewsResponse:
    """The views of the latest build and, for an admin, those that only a token still names."""
    commit, views = readings.snapshots.latest(), defaultdict[str, ViewInfo](ViewInfo)
    for name, view in readings.states.load(commit).views.items() if commit.views else ():
        info = views[name]
        info.digest = view.digest.hex()
        info.withheld.extend(view.withheld)
        info.nodes.update({entity: nodes.rows for entity, nodes in node_tables(view.graph).items()})
        for edges in view.graph.edges:
            info.edges[edges.relationship] += edges.edges.rows
    for holder in readings.process.keys.issued() if current_caller.get().role.allows(Role.ADMIN) else ():
        if holder.view:
            views[holder.view].tokens.append(holder.name)
    for name, info in views.items():
        info.name = name
    return ListViewsResponse(snapshot=commit.snapshot, views=[views[name] for name in sorted(views)])
