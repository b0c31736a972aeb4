"""Copying memories from one space to another."""
