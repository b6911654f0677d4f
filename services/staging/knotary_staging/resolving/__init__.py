"""Makes one node of the rows that are one thing, by the model's rules and by recorded decisions."""
