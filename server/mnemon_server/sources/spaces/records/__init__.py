"""The memories of one space: transactions, scans, duplicates, conflicts and links."""
