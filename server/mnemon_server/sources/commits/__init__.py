"""The git history of the open branch. All that is kept of it can be rebuilt."""
