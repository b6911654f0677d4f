"""What the steps of a build share: their pinned inputs, how they run, and the rules version."""
