"""Steers PostgreSQL's planner where it cannot know what a query will find."""

from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import Connection


@contextmanager
def planned_without(connection: Connection, *methods: str) -> Iterator[None]:
    """Makes statements avoid these methods, named as in the `enable_` settings."""

    def set_all(value: str) -> None:
        # A method that cannot be avoided looks costly enough to compile, which takes longer.
        settings = [f"SET LOCAL enable_{method} TO {value}" for method in methods]
        connection.exec_driver_sql("; ".join([*settings, "SET LOCAL jit TO off"]))

    set_all("off")
    yield
    set_all("DEFAULT")
