"""The model file: its shape, its checks and what follows from it."""
