"""The two versions that stored data names. Raising either needs no other change to keep earlier data readable."""

# The format of the ledger's records and of proof bundles. A release reads every format up to its own.
FORMAT_VERSION = 2

# Raise this whenever the same ledger could give another graph, or a stored state would be misread: for a change in a
# reader, a mode, a rule or a state's tables, or in a library that pyproject.toml pins as shaping results. Builds of
# another version are then worked out again from the ledger, and their stored states are never opened.
RULES_VERSION = 2
