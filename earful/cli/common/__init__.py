"""What several commands share: options, logs and output."""
