"""Where rows come from: collects files and databases into the ledger."""
