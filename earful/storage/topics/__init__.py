"""Topics: how terms are folded into them, and how users merge and ignore them."""
