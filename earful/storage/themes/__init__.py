"""Points and themes: storing, counting, finding again, editing and reading them."""
