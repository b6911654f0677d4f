"""Takes the documents of forgotten persons out of files, mailboxes and archives."""
