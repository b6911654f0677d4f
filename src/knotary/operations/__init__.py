"""What operators use: the local runner, the doctor, and the secrets of a cluster."""
