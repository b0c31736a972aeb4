"""Storing, changing and erasing memories."""
