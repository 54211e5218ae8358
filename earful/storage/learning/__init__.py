"""What the learning loop stores: labels, models, retraining runs and rescored comments."""
