"""The conversations that agents keep on disk. Their formats are internal, and change."""
