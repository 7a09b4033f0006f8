"""The workspace's files, as the tools read, search and change them."""
