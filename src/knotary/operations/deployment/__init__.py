"""What a deployment on many machines needs beforehand."""
