"""Work that a command does once and then returns, using the same steps as the workers."""
