"""Read the words in a picture, offline. NOTICE.md says where the two networks come from."""
