"""The private PostgreSQL that earful starts and stops when no `database_url` is set."""
