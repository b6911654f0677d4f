"""Where files are kept: a folder or a bucket, writes that survive a crash, and the states of builds."""
