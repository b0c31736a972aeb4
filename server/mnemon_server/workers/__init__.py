"""Supervised work: a model proposes changes, and this code checks and applies them."""
