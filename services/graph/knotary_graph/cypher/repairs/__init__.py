"""One module for each cause of wrong answers. Each rewrites the form to one that is right, or refuses it."""
