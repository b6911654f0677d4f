"""A snapshot's text index: its documents cut into passages, whose words Tantivy ranks.

It is a folder. Tantivy's files hold each distinct passage once, as an *entry*, so a footer on a million mails weighs as
much as one sentence. `PASSAGES` says where each entry stands in the snapshot's documents and in their files, and
`DOCUMENTS` has a hash of each document, by row. All of it follows from the snapshot's own documents and their files.
"""

# Raise this when the files change, or the way texts are cut or stemmed.
VERSION = 2

PASSAGES, DOCUMENTS = "passages.arrays", "documents.hashes"
