"""Opens a user's file: unpacks and decodes it, finds its header, and reads CSV and JSON.

A build and the ledger's check of a pushed batch both read with this code, so what one accepts the other can parse.
Only `csv_cells` and `repeated_headers` import Arrow at the top, since that is slow.
"""
