"""Fetches files from buckets and web servers, under the prefixes that the operator allows."""
