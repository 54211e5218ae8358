"""The cascade model: running it, scoring its predictions and training it."""
