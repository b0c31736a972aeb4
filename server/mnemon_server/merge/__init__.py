"""The portable record and the one merge, which Packs, copies of spaces and sync all use."""
