"""The builder: the queue of jobs, and the steps of a build."""
