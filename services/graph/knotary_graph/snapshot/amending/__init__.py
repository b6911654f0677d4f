"""Makes a snapshot's database from a copy of an earlier one, at the cost of what has changed.

`plan` compares the tables of the two, `applying` changes the copy, and `checking` holds it to the new tables.
"""
