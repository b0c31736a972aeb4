"""Recall, listing and review."""
