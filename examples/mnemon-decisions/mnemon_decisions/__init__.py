"""An example plugin: a Source, a Strategy enhancement and a Provider."""
