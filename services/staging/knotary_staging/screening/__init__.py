"""Takes rows, cells and documents out of content, and finds a subject in the ledger's records."""
