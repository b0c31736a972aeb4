"""Finding credentials in text that is about to be stored."""
