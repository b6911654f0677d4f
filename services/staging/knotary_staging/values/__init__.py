"""Turns cells of text into typed values, in SQL. A value that would have to be rounded or guessed is refused."""
