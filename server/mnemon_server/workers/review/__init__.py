"""Idle review: once a session is idle, a model looks through its turns for what should be kept."""
