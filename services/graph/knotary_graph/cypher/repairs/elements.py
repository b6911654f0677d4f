"""Functions of nodes, edges and paths, which the engine answers from the pattern instead of from the match."""

from knotary.errors import BadQueryError
from knotary_graph.cypher.meaning.forms import form, identity, unless_null
from knotary_graph.cypher.meaning.inference import make, retyped
from knotary_graph.cypher.syntax.tree import Expression

OPS = frozenset({"=", "<>", "label", "id", "length", "start_node", "end_node"})


def repair(call: Expression) -> Expression:
    match call.op, call.args, [one.type.kind for one in call.args]:
        case "=" | "<>", [one, other], ["node" | "edge", "node" | "edge"]:
            return retyped(make(call.op, identity(one), identity(other)), call.type)
        case "id", [element], ["node" | "edge"]:
            return identity(element)
        case "label", [element], ["node" | "edge"]:
            if element.type.matched:
                return unless_null([element], call)
            return retyped(form("struct_extract($it, '_label')", it=element), call.type)
        case "length", [path], ["path" | "walk"] if not path.type.matched:
            return unless_null([path], form("size(rels($path))", path=path))
        case "start_node" | "end_node", [edge], _ if edge.type.undirected or not edge.type.matched:
            raise BadQueryError(
                "startNode() and endNode() need an edge that is matched with an arrow. Name its nodes: (a)-[r]->(b)."
            )
    return call
