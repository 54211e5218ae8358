"""PostgreSQL: the schema, the write path, a function per question, and the embedded server."""
