"""`knotary init`: looks at whole files or a database, once, and writes its guesses down as a model."""
