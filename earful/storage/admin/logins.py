"""A database login for BI tools, which sees the reporting views and nothing else."""

import re
import secrets

from psycopg2.extensions import encrypt_password
from sqlalchemy import Connection, text
from sqlalchemy.exc import DBAPIError

from earful.errors import EarfulError
from earful.storage.database import first_line
from earful.storage.state import LOGIN_MARK, read_state

GRANT = """
    ALTER ROLE {role} LOGIN PASSWORD %(verifier)s;
    COMMENT ON ROLE {role} IS %(mark)s;
    GRANT CONNECT ON DATABASE {database} TO {role};
    GRANT USAGE ON SCHEMA reporting TO {role};
    GRANT SELECT ON ALL TABLES IN SCHEMA reporting TO {role};
    ALTER DEFAULT PRIVILEGES IN SCHEMA reporting GRANT SELECT ON TABLES TO {role};
    ALTER ROLE {role} IN DATABASE {database} SET default_transaction_read_only = on;
    ALTER ROLE {role} IN DATABASE {database} SET search_path = reporting;
    ALTER ROLE {role} IN DATABASE {database} SET TimeZone = %(zone)s
"""
REVOKE = """
    ALTER DEFAULT PRIVILEGES IN SCHEMA reporting REVOKE SELECT ON TABLES FROM {role};
    REVOKE ALL ON ALL TABLES IN SCHEMA reporting FROM {role};
    REVOKE ALL ON SCHEMA reporting FROM {role};
    REVOKE ALL ON DATABASE {database} FROM {role};
    DROP ROLE {role}
"""


def _exists(connection: Connection, name: str) -> bool:
    """Refuses a role that is someone else's, which may hold other rights."""
    if not re.fullmatch("[a-z_][a-z0-9_]{0,62}", name):
        raise EarfulError("A login's name has lower-case letters, digits and _, up to 63 of them.")
    about = "SELECT shobj_description(oid, 'pg_authid') FROM pg_roles WHERE rolname = :name"
    found = connection.execute(text(about), {"name": name}).first()
    if found and found[0] != LOGIN_MARK:
        raise EarfulError(f"The role {name} exists, and earful did not make it. Use another name.")
    return bool(found)


def _run(connection: Connection, statement: str, name: str, **parameters: str) -> None:
    database = connection.scalar(text("SELECT quote_ident(current_database())"))
    statement = statement.format(role=f'"{name}"', database=database.replace("%", "%%"))
    try:
        connection.exec_driver_sql(statement, parameters)
    except DBAPIError as error:
        raise EarfulError(
            f"Cannot change the login: {first_line(error)}. It takes a user with CREATEROLE."
        ) from None


def create_login(connection: Connection, name: str) -> str:
    """Returns its password. A login that exists gets a new one."""
    create = "" if _exists(connection, name) else "CREATE ROLE {role};"
    password = secrets.token_urlsafe(24)
    # Hashed here, so that no log on the server can hold the password.
    driver = connection.connection.driver_connection
    verifier = encrypt_password(password, name, driver, "scram-sha-256")
    zone = read_state(connection).zone.key
    _run(connection, create + GRANT, name, verifier=verifier, mark=LOGIN_MARK, zone=zone)
    return password


def drop_login(connection: Connection, name: str) -> None:
    if not _exists(connection, name):
        raise EarfulError(f"There is no login named {name}.")
    _run(connection, REVOKE, name)


def login_names(connection: Connection) -> list[str]:
    statement = """
        SELECT rolname FROM pg_roles WHERE shobj_description(oid, 'pg_authid') = :mark ORDER BY 1
    """
    return list(connection.scalars(text(statement), {"mark": LOGIN_MARK}))
