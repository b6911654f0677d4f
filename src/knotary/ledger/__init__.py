"""The ledger as its readers and writers see it."""
