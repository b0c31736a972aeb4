"""Which project a folder belongs to, and which roots serve it."""
