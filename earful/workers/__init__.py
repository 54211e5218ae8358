"""The loops that join connectors, broker, model and storage."""
