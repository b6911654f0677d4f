"""Applies the repairs to a bound query, in their order. Each sees all that those before it wrote."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from types import ModuleType

from knotary_graph.cypher.meaning.context import Context, Scope, scope_after
from knotary_graph.cypher.repairs import (
    bare_conditions,
    batched_conditions,
    chained_edges,
    chained_functions,
    concatenation,
    cut_rows,
    dropped_sorts,
    eager_branches,
    elements,
    empty_collections,
    empty_walks,
    grouping,
    impossible_patterns,
    item_functions,
    item_positions,
    lone_nodes,
    loose_conditions,
    membership,
    merged_matches,
    mixed_types,
    negative_zeros,
    null_keys,
    null_operands,
    optional_paths,
    outer_values,
    own_steps,
    positions,
    property_maps,
    quantifiers,
    repeated_nodes,
    reversal,
    separate_pieces,
    shared_keys,
    shortest_paths,
    sort_keys,
    stale_counts,
    stale_nulls,
    text_search,
    time_offsets,
    union_columns,
    walk_modes,
    widened_properties,
)
from knotary_graph.cypher.syntax.tree import SUBQUERIES, Arm, Clause, Expression, Match, Projection, Query
from knotary_graph.cypher.syntax.walking import everywhere, expressions_of, in_clause

Conditions = tuple[Expression, ...]


def repaired(query: Query, context: Context) -> Query:
    arms = union_columns.repair(tuple(_repaired(arm, context) for arm in query.arms), context)
    return replace(query, arms=tuple(dropped_sorts.repair(arm, context) for arm in arms))


def _repaired(arm: Arm, context: Context) -> Arm:
    arm = _in_matches(arm, shortest_paths.repair)
    for repair in (empty_walks.repair, walk_modes.repair, property_maps.repair, impossible_patterns.repair):
        arm = _in_matches(arm, partial(repair, context=context))
    arm = _in_clauses(merged_matches.repair(arm), separate_pieces.repair, context)
    arm = widened_properties.repair(_in_expressions(cut_rows.repair(arm, context), lone_nodes), context)
    arm = _in_patterns(arm, partial(repeated_nodes.repair, context=context))
    arm = _in_patterns(arm, partial(chained_functions.without_membership, context=context))
    if not context.on_kuzu:
        arm = _in_clauses(arm, chained_edges.with_start_found_first, context)
    for step in (optional_paths.repair, grouping.repair, shared_keys.repair):
        arm = _in_clauses(arm, step, context)

    arm = _in_conditions(_in_expressions(arm, eager_branches), eager_branches.in_conditions)
    arm = _in_expressions(arm, membership, null_operands, time_offsets, mixed_types, elements, quantifiers)
    arm = _in_patterns(arm, partial(chained_functions.repair, context=context))
    arm = _in_expressions(arm, item_functions, concatenation, positions, reversal, text_search, stale_nulls)
    if context.on_kuzu:
        arm = _in_matches(_in_expressions(arm, empty_collections, null_keys), null_keys.in_match)

    arm = own_steps.with_counted_edges(_in_expressions(arm, stale_counts))
    for step in (own_steps.repair, outer_values.repair):
        arm = _in_clauses(arm, step, context)
    arm = tuple(negative_zeros.repair(item_positions.repair(clause, context)) for clause in arm)
    arm = _in_clauses(arm, sort_keys.repair, context)
    if not context.on_kuzu:
        arm = _in_matches(arm, partial(batched_conditions.repair, context=context))
    arm = _in_matches(arm, partial(loose_conditions.repair, context=context))
    if not context.on_kuzu:
        arm = _in_matches(arm, partial(chained_edges.repair, context=context))
    return _in_conditions(_in_expressions(arm, bare_conditions), bare_conditions.in_conditions)


def _in_expressions(arm: Arm, *repairs: ModuleType) -> Arm:
    """Each module has `repair`, for the expressions whose op is one of its `OPS`."""
    for module in repairs:
        arm = _changed(arm, module.OPS, module.repair)
    return arm


def _changed(arm: Arm, ops: frozenset[str], repair: Callable[[Expression], Expression]) -> Arm:
    change = everywhere(ops, repair)
    return tuple(in_clause(one, change) if any(part.ops & ops for part in expressions_of(one)) else one for one in arm)


def _in_matches(arm: Arm, repair: Callable[[Match], Match], within: Callable[[Match], Match] | None = None) -> Arm:
    """In subqueries too, where `within` may take the repair's place."""
    arm = tuple(repair(clause) if isinstance(clause, Match) else clause for clause in arm)
    return _changed(arm, SUBQUERIES, lambda subquery: replace(subquery, value=(within or repair)(subquery.value)))


def _in_patterns(arm: Arm, repair: Callable[..., Match]) -> Arm:
    """For a repair that must know whether a pattern is that of a subquery."""
    return _in_matches(arm, repair, partial(repair, in_subquery=True))


def _in_conditions(arm: Arm, repair: Callable[[Conditions], Conditions]) -> Arm:
    arm = tuple(
        replace(one, where=repair(one.where)) if isinstance(one, Projection) and one.where else one for one in arm
    )
    return _in_matches(arm, lambda match: Match(match.paths, repair(match.where), match.optional))


def _in_clauses(arm: Arm, repair: Callable[[Clause, Scope, Context], list[Clause]], context: Context) -> Arm:
    scope: Scope = {}
    clauses = []
    for clause in arm:
        for step in repair(clause, scope, context):
            clauses.append(step)
            scope = scope_after(step, scope)
    return tuple(clauses)
