"""What stewards do: correct, merge and split, and undo."""
