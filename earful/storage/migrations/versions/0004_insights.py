"""Topic merges, the totals behind the dashboard, and alerts."""

from alembic import op

revision = "0004"
down_revision = "0003"

TABLES = """
-- Every topic that has an aspect, as folded from its term.
CREATE TABLE earful.topics (
    topic text COLLATE "C" PRIMARY KEY,
    number integer GENERATED ALWAYS AS IDENTITY UNIQUE
);

-- What users did to topics. The last two columns follow from the others, up the chain of parents.
CREATE TABLE earful.topic_rules (
    topic text COLLATE "C" PRIMARY KEY,
    parent text COLLATE "C",
    ignored boolean NOT NULL,
    counted_as text COLLATE "C" NOT NULL,
    hidden boolean NOT NULL
);

-- With a long tail of topics, totals by topic have nearly a row per aspect, and a year of them
-- takes seconds to add up. Here an aspect is a cell of four bytes: its topic's number times 8,
-- plus its polarity, plus 4 if the cell takes back an earlier one.
CREATE TABLE earful.mentions (
    day date NOT NULL,
    source text COLLATE "C" NOT NULL,
    subject text COLLATE "C" NOT NULL,
    comments integer NOT NULL,
    taken_back integer NOT NULL,
    cells bytea NOT NULL,
    has_room boolean GENERATED ALWAYS AS (length(cells) < 600) STORED
) WITH (fillfactor = 80);
ALTER TABLE earful.mentions ALTER cells SET STORAGE EXTERNAL;
CREATE INDEX mentions_by_day ON earful.mentions (day, source, subject);
CREATE UNIQUE INDEX mentions_with_room ON earful.mentions (day, source, subject) WHERE has_room;

CREATE TABLE earful.volume (
    day date NOT NULL,
    source text COLLATE "C" NOT NULL,
    subject text COLLATE "C" NOT NULL,
    model_version text COLLATE "C" NOT NULL,
    stars double precision,
    comments integer NOT NULL,
    not_scored integer NOT NULL,
    rating_sum numeric NOT NULL,
    UNIQUE NULLS NOT DISTINCT (day, source, subject, model_version, stars)
) WITH (fillfactor = 85);

-- A file without dates gives all its comments one time, so pages need the rest of the key.
DROP INDEX earful.comments_by_time;
CREATE INDEX comments_by_time ON earful.comments (created_at, source, id);
CREATE INDEX aspects_by_time ON earful.aspects (created_at);

CREATE TABLE earful.alerts (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    kind text NOT NULL CHECK (kind IN ('burst', 'new', 'silent')),
    topic text COLLATE "C",
    source text COLLATE "C",
    hours integer NOT NULL,
    observed integer NOT NULL,
    expected double precision NOT NULL,
    raised_at timestamptz NOT NULL,
    seen_at timestamptz NOT NULL,
    ended_at timestamptz
);
CREATE UNIQUE INDEX one_alert_per_incident ON earful.alerts (topic, source) NULLS NOT DISTINCT
    WHERE ended_at IS NULL;
CREATE INDEX alerts_by_topic ON earful.alerts (topic);

-- Messages still to be sent. A destination is a keyed hash of its URL, which holds secrets.
CREATE TABLE earful.deliveries (
    alert bigint NOT NULL REFERENCES earful.alerts ON DELETE CASCADE,
    destination text NOT NULL,
    is_end boolean NOT NULL,
    attempts integer NOT NULL DEFAULT 0,
    due_at timestamptz NOT NULL,
    PRIMARY KEY (alert, destination, is_end)
);

CREATE TABLE earful.watched (
    source text COLLATE "C" PRIMARY KEY,
    since timestamptz NOT NULL,
    newest timestamptz NOT NULL,
    heard_at timestamptz NOT NULL
);
"""

# A comment counts as one with aspects when they all come or go at once, as `whole` tells.
PACK = """
    INSERT INTO earful.mentions AS piece (day, source, subject, comments, taken_back, cells)
    SELECT (created_at AT TIME ZONE zone)::date, source, coalesce(subject, ''),
        sign * count(*) FILTER (WHERE {whole}), (sign < 0)::int * sum(size), string_agg(cells, '')
    FROM (
        SELECT source, comment_id, created_at, subject, count(*) AS size, string_agg(int4send(
            8 * (SELECT number FROM earful.topics WHERE topic = aspect.topic) + 4 * (sign < 0)::int
            + CASE polarity WHEN 'positive' THEN 0 WHEN 'negative' THEN 1 ELSE 2 END
        ), '') AS cells
        FROM {aspects} AS aspect GROUP BY 1, 2, 3, 4
    ) AS one GROUP BY 1, 2, 3
    ON CONFLICT (day, source, subject) WHERE has_room DO UPDATE SET
        comments = piece.comments + excluded.comments,
        taken_back = piece.taken_back + excluded.taken_back,
        cells = piece.cells || excluded.cells
"""
WHOLE = """
    (SELECT count(*) FROM earful.aspects WHERE (source, comment_id) = (one.source, one.comment_id))
    = CASE TG_OP WHEN 'DELETE' THEN 0 ELSE size END
"""
COUNT = """
    INSERT INTO earful.volume AS total
    SELECT (created_at AT TIME ZONE zone)::date, source, coalesce(subject, ''), model_version,
        round(rating), sign * count(*), sign * count(*) FILTER (WHERE NOT scored),
        sign * coalesce(sum(rating::numeric), 0)
    FROM {comments} GROUP BY 1, 2, 3, 4, 5
    ON CONFLICT (day, source, subject, model_version, stars) DO UPDATE SET
        comments = total.comments + excluded.comments,
        not_scored = total.not_scored + excluded.not_scored,
        rating_sum = total.rating_sum + excluded.rating_sum
"""
TOUCHED = "SELECT (created_at AT TIME ZONE zone)::date, source, coalesce(subject, '') FROM changed"

# A session keeps its plans, so one made while a table was small must still use the index.
TRIGGER = """
RETURNS trigger LANGUAGE plpgsql SET enable_seqscan = off SET jit = off AS $$
DECLARE
    sign integer := TG_ARGV[0];
    zone text := (SELECT time_zone FROM earful.state);
"""

FUNCTIONS = f"""
CREATE FUNCTION earful.count_volume() {TRIGGER}
BEGIN
    {COUNT.format(comments="changed")};
    IF sign < 0 THEN
        DELETE FROM earful.volume WHERE comments = 0 AND (day, source, subject) IN ({TOUCHED});
    END IF;
    RETURN NULL;
END $$;

-- One who deletes aspects only to write them anew sets earful.keep_topics, and calls this after.
CREATE FUNCTION earful.drop_unused(names text[]) RETURNS void LANGUAGE plpgsql
SET enable_seqscan = off SET jit = off AS $$
BEGIN
    WITH gone AS (
        DELETE FROM earful.topics WHERE topic = ANY(names COLLATE "C")
        AND (SELECT true FROM earful.aspects WHERE topic = topics.topic LIMIT 1) IS NULL
        RETURNING topic
    )
    DELETE FROM earful.alerts WHERE topic IN (SELECT topic FROM gone);
END $$;

CREATE FUNCTION earful.count_mentions() {TRIGGER}
BEGIN
    IF NOT EXISTS (SELECT FROM changed) THEN
        RETURN NULL;
    END IF;
    IF sign > 0 THEN
        PERFORM pg_advisory_xact_lock_shared(hashtext('earful topics'));
        INSERT INTO earful.topics SELECT topic FROM (SELECT DISTINCT topic FROM changed) AS named
        WHERE (SELECT number FROM earful.topics WHERE topic = named.topic) IS NULL
        ORDER BY topic ON CONFLICT DO NOTHING;
    END IF;
    {PACK.format(aspects="changed", whole=WHOLE)};
    IF sign < 0 THEN
        -- Once a tenth of a day's cells take others back, both go.
        WITH worn AS (
            DELETE FROM earful.mentions WHERE (day, source, subject) IN (
                SELECT day, source, subject FROM earful.mentions
                WHERE (day, source, subject) IN ({TOUCHED})
                GROUP BY 1, 2, 3 HAVING 10 * sum(taken_back) > sum(length(cells)) / 4
            ) RETURNING day, source, subject, comments, cells || '' AS cells
        ), standing AS (
            SELECT day, source, subject, cell & ~4 AS cell, sum(1 - (cell & 4) / 2) AS times
            FROM worn, generate_series(1, length(cells), 4) AS place,
                CAST(('x' || encode(substr(cells, place, 4), 'hex'))::bit(32) AS integer) AS cell
            GROUP BY 1, 2, 3, 4
        ), pieces AS (
            SELECT day, source, subject, 0 AS comments, int4send(cell) AS cells
            FROM standing, generate_series(1, times)
            UNION ALL SELECT day, source, subject, comments, '' FROM worn
        )
        INSERT INTO earful.mentions (day, source, subject, comments, taken_back, cells)
        SELECT day, source, subject, sum(comments), 0, string_agg(cells, '') FROM pieces
        GROUP BY 1, 2, 3 HAVING sum(length(cells)) > 0;
    END IF;
    IF TG_OP = 'DELETE' THEN
        -- A topic is somebody's words, so it goes with its last aspect. The lock waits for
        -- writers that may have just used its number.
        PERFORM pg_advisory_xact_lock(hashtext('earful topics'));
        IF current_setting('earful.keep_topics', true) IS DISTINCT FROM 'on' THEN
            PERFORM earful.drop_unused(ARRAY(SELECT DISTINCT topic FROM changed));
        END IF;
    END IF;
    RETURN NULL;
END $$;

CREATE FUNCTION earful.recount() RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    sign integer := 1;
    zone text := (SELECT time_zone FROM earful.state);
BEGIN
    DELETE FROM earful.volume;
    DELETE FROM earful.mentions;
    INSERT INTO earful.topics SELECT DISTINCT topic FROM earful.aspects
    EXCEPT SELECT topic FROM earful.topics;
    {COUNT.format(comments="earful.comments")};
    {PACK.format(aspects="earful.aspects", whole="true")};
END $$;

SELECT earful.recount();
"""

TRIGGERS = """
CREATE TRIGGER {total}_1_insert AFTER INSERT ON earful.{table} REFERENCING NEW TABLE AS changed
    FOR EACH STATEMENT EXECUTE FUNCTION earful.count_{total}('1');
CREATE TRIGGER {total}_2_update AFTER UPDATE ON earful.{table} REFERENCING NEW TABLE AS changed
    FOR EACH STATEMENT EXECUTE FUNCTION earful.count_{total}('1');
CREATE TRIGGER {total}_3_update AFTER UPDATE ON earful.{table} REFERENCING OLD TABLE AS changed
    FOR EACH STATEMENT EXECUTE FUNCTION earful.count_{total}('-1');
CREATE TRIGGER {total}_4_delete AFTER DELETE ON earful.{table} REFERENCING OLD TABLE AS changed
    FOR EACH STATEMENT EXECUTE FUNCTION earful.count_{total}('-1');
"""

# Two branches, so that a condition on `topic` reaches the indexes.
ASPECTS = """
CREATE OR REPLACE VIEW reporting.aspects AS
SELECT source, comment_id, subject, created_at, topic, term, start_char, end_char, polarity,
    confidence, corrected, model_version, topic AS original_topic
FROM earful.aspects WHERE topic NOT IN (SELECT topic FROM earful.topic_rules)
UNION ALL
SELECT source, comment_id, subject, created_at, counted_as, term, start_char, end_char, polarity,
    confidence, corrected, model_version, topic
FROM earful.aspects JOIN earful.topic_rules USING (topic) WHERE NOT hidden;

COMMENT ON COLUMN reporting.aspects.original_topic IS 'The topic before any merge or new name.';
"""
TOTALS = """
CREATE OR REPLACE VIEW reporting.{table} AS
SELECT source, nullif(subject, '') AS subject, topic, {period}, positive, negative, neutral,
    positive + negative + neutral AS mentions,
    (positive - negative)::double precision / (positive + negative + neutral) AS net
FROM (
    SELECT source, subject, topic, {period}, positive, negative, neutral
    FROM earful.{table} WHERE topic NOT IN (SELECT topic FROM earful.topic_rules)
    UNION ALL
    SELECT source, subject, counted_as, {period},
        sum(positive)::integer, sum(negative)::integer, sum(neutral)::integer
    FROM earful.{table} JOIN earful.topic_rules USING (topic) WHERE NOT hidden GROUP BY 1, 2, 3, 4
) AS merged;
"""
TOPIC = (
    "What the aspect is counted under: its term, folded for case and plural, then merged or "
    "renamed as users chose. Ignored topics are left out."
)


def upgrade() -> None:
    run = op.get_bind().exec_driver_sql
    run(TABLES + FUNCTIONS + ASPECTS)
    run(TRIGGERS.format(total="volume", table="comments"))
    run(TRIGGERS.format(total="mentions", table="aspects"))
    run(TOTALS.format(table="hourly", period="hour") + TOTALS.format(table="daily", period="day"))
    for view in ("aspects", "hourly", "daily"):
        run(f"COMMENT ON COLUMN reporting.{view}.topic IS %s", (TOPIC,))
