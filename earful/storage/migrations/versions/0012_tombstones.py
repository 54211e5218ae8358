"""Tombstones keep only a hash of an id that is an address, since those often name the author."""

from alembic import op

revision = "0012"
down_revision = "0011"

STATEMENTS = """
CREATE FUNCTION earful.tombstone_key(key text) RETURNS text LANGUAGE sql STABLE AS $$
    SELECT CASE WHEN strpos(key, '://') = 0 THEN key
        ELSE 'sha256:' || encode(sha256(convert_to(key, 'UTF8')), 'hex') END
$$;

CREATE FUNCTION earful.hash_tombstone() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    NEW.key = earful.tombstone_key(NEW.key);
    RETURN NEW;
END $$;

CREATE TRIGGER hash_address BEFORE INSERT ON earful.tombstones
FOR EACH ROW WHEN (strpos(NEW.key, '://') > 0) EXECUTE FUNCTION earful.hash_tombstone();

-- What connectors remembered of comments that came again after they were erased.
DELETE FROM earful.feed_items AS item USING earful.tombstones
WHERE (item.source, 'comment', id) = (tombstones.source, kind, key);
UPDATE earful.tombstones SET key = earful.tombstone_key(key) WHERE strpos(key, '://') > 0;
"""


def upgrade() -> None:
    op.get_bind().exec_driver_sql(STATEMENTS)
