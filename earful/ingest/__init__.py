"""Where comments come from. Nothing here knows of the broker, the model or the database."""
