"""What is recognised in any text, whatever the model says. One file for each family of rules."""
