"""Alembic's entry point. It runs inside the transaction of `earful.storage.admin.migrate`."""

from alembic import context

context.configure(connection=context.config.attributes["connection"], version_table_schema="earful")
context.run_migrations()
