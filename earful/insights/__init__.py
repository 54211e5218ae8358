"""What the counts mean: the overview, what changed and why, and alerts."""
