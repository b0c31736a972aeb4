"""Search over more text than fits in memory, such as years of commits or conversations.

`search.index` analyses and embeds every record, and holds the result in memory. This index lives
in its owner's SQLite database, commits together with the text, and embeds the newest text only.
`tables` writes it without numpy, `index` reads it, and `scores` weighs what it finds.
"""
