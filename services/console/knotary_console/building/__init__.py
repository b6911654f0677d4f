"""Cards, and the builds that they order."""
