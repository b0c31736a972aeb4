"""The three tiers of one root, and the work that spans them: overflow, undo, erasure, Packs."""
