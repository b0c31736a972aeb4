"""One memory on several machines, and a project's memory for its team, through Git remotes."""
