"""What the types share in making values of text, in SQL. Nothing is ever rounded or guessed."""
