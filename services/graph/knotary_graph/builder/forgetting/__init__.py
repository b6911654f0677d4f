"""Forgetting: finds a subject, has the ledger erase it, and gives the receipt."""
