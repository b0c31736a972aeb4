"""Spaces in PostgreSQL, for a team or a fleet of agents. See `docs/reference/postgres.md`."""
