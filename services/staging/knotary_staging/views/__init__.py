"""Makes views: the rows and properties that each shows, and the edges between those."""
