"""Between the text of a query and its tree."""
