"""The learning loop: the model registry, retraining, its gate, and rescoring."""
