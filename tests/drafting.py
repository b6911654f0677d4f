"""Reads the models that `init` writes."""


def foreign_keys(model):
    found = set()
    for one in (model.get("relationships") or {}).values():
        ends = [one["from"], one["to"]]
        found |= {f"{one['through']}.{e['via']}>{e['entity']}" for e in ends} if "through" in one else {">".join(ends)}
    return found
