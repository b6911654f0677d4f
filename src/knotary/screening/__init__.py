"""What is kept out of the ledger: the salted hashes of forgotten values, and the rows and cells that they take."""
