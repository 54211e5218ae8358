"""How records travel from whoever has them to a worker."""
