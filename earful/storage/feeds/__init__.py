"""What is stored about connectors: their health, their leases and what they have published."""
