"""Past conversations: each prompt with its final answer, as a record of what was said."""
