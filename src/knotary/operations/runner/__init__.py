"""Runs a workspace's services on this machine."""
