"""What the names in a query stand for, and the type of each expression."""
