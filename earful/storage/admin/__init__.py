"""Looking after the database: migrations, backups, logins and the list of live workers."""
