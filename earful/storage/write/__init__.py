"""The write path: what a batch changes, and the one transaction that stores it."""
