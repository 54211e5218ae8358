"""One vote for each comment, topic and polarity, in narrow rows that the totals are added from."""

from alembic import op

revision = "0010"
down_revision = "0009"

TABLES = """
DROP FUNCTION earful.count_hourly, earful.count_daily, earful.count_mentions, earful.count_volume,
    earful.recount, earful.drop_unused CASCADE;
DROP TABLE earful.mentions, earful.topics;
TRUNCATE earful.hourly, earful.daily, earful.volume;

-- Columns of fixed width come first, since a scan reaches those fastest.
CREATE TABLE earful.votes (
    created_at timestamptz NOT NULL,
    day date NOT NULL,
    positive smallint NOT NULL,
    negative smallint NOT NULL,
    neutral smallint NOT NULL,
    comments smallint NOT NULL,
    stars double precision,
    tag_hashes bigint[],
    topic text COLLATE "C" NOT NULL,
    source text COLLATE "C" NOT NULL,
    subject text COLLATE "C" NOT NULL,
    comment_id text COLLATE "C" NOT NULL
);

CREATE TABLE earful.opinions (
    day date NOT NULL,
    positive integer NOT NULL,
    negative integer NOT NULL,
    neutral integer NOT NULL,
    comments integer NOT NULL,
    source text COLLATE "C" NOT NULL,
    subject text COLLATE "C" NOT NULL,
    PRIMARY KEY (day, source, subject)
) WITH (fillfactor = 85);

CREATE TABLE earful.topic_recounts (
    id integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    moved text[] NOT NULL,
    names text[] NOT NULL
);

ALTER TABLE earful.volume ADD rated integer NOT NULL;
"""

# The rows of earful.votes for the comments whose aspects are all in {aspects}.
VOTES = """
        SELECT created_at, (created_at AT TIME ZONE zone)::date, positive, negative, neutral,
            (first_char = min(first_char) OVER (PARTITION BY source, comment_id))::int AS comments,
            stars, tag_hashes, topic, source, coalesce(subject, ''), comment_id
        FROM (
            SELECT source, comment_id, coalesce(counted_as, topic) AS topic, created_at, subject,
                max((polarity = 'positive' AND hidden IS NOT TRUE)::int) AS positive,
                max((polarity = 'negative' AND hidden IS NOT TRUE)::int) AS negative,
                max((polarity = 'neutral' AND hidden IS NOT TRUE)::int) AS neutral,
                min(start_char) AS first_char
            FROM {aspects} LEFT JOIN earful.topic_rules USING (topic) GROUP BY 1, 2, 3, 4, 5
        ) AS voted, LATERAL (
            SELECT floor(rating + 0.5) AS stars, earful.tag_hashes(tags) AS tag_hashes
            FROM earful.comments WHERE (source, id) = (voted.source, comment_id) LIMIT 1
        ) AS its_comment"""

# OFFSET 0 keeps this an index lookup for each comment, however stale the statistics are.
VOTES_OF = """
            SELECT vote.ctid FROM (
                SELECT DISTINCT created_at, source, comment_id
                FROM {aspects}
            ) AS one, LATERAL (
                SELECT ctid, topic FROM earful.votes WHERE (created_at, source, comment_id)
                    = (one.created_at, one.source, one.comment_id) OFFSET 0
            ) AS vote"""

# A session keeps its plans, so one made while a table was small must still use the indexes.
PLPGSQL = """LANGUAGE plpgsql
SET enable_seqscan = off SET enable_hashjoin = off SET enable_mergejoin = off SET jit = off AS $$"""
ZONE = "zone text := (SELECT time_zone FROM earful.state);"


def _add_to(table: str, key: str, counts: str) -> str:
    """Adds the rows of `signed` to a table of totals, and returns the totals that it changed."""
    names = counts.split(", ")
    sums = ", ".join(f"sum({name})" for name in names)
    changes = ",\n            ".join(f"{name} = total.{name} + excluded.{name}" for name in names)
    zeros = ", ".join("0" for _ in names)
    return f"""{table} AS (
        INSERT INTO earful.{table} AS total ({key}, {counts})
        SELECT {key}, {sums}
        FROM signed GROUP BY {key}
        HAVING ({sums}) <> ({zeros})
        ON CONFLICT ({key}) DO UPDATE SET
            {changes}
        RETURNING ctid, {" + ".join(names)} = 0 AS is_empty
    )"""


POLARITIES = "positive, negative, neutral"
VOLUME = """
        WITH signed AS (
            SELECT (created_at AT TIME ZONE zone)::date AS day, source,
                coalesce(subject, '') AS subject, model_version, floor(rating + 0.5) AS stars,
                sign AS comments, sign * (NOT scored)::int AS not_scored,
                sign * (own IS NOT NULL)::int AS rated, sign * coalesce(own, 0) AS rating_sum
            FROM ({changes}) AS changes,
                CAST(CASE WHEN tags -> 'earful:row' IS NULL THEN rating END AS numeric) AS own
        ), changed AS (
            INSERT INTO earful.volume AS total
            SELECT day, source, subject, model_version, stars,
                sum(comments), sum(not_scored), sum(rating_sum), sum(rated)
            FROM signed GROUP BY 1, 2, 3, 4, 5
            HAVING (sum(comments), sum(not_scored), sum(rating_sum), sum(rated)) <> (0, 0, 0, 0)
            ON CONFLICT (day, source, subject, model_version, stars) DO UPDATE SET
                comments = total.comments + excluded.comments,
                not_scored = total.not_scored + excluded.not_scored,
                rating_sum = total.rating_sum + excluded.rating_sum,
                rated = total.rated + excluded.rated
            RETURNING ctid, comments
        )
        SELECT ARRAY(SELECT ctid FROM changed WHERE comments = 0) INTO empty"""
THEIRS = """(
                SELECT aspect.* FROM unnest(sources, ids) AS one (source, id), LATERAL (
                    SELECT * FROM earful.aspects
                    WHERE (source, comment_id) = (one.source, one.id) OFFSET 0
                ) AS aspect
            ) AS theirs"""
ADDED, REMOVED = "SELECT *, 1 AS sign FROM added", "SELECT *, -1 AS sign FROM removed"

FUNCTIONS = f"""
CREATE OR REPLACE FUNCTION earful.tag_hash(key text, value text) RETURNS bigint
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT hashtextextended(value COLLATE "C", hashtextextended(key COLLATE "C", 0))
$$;

CREATE OR REPLACE FUNCTION earful.tag_hashes(tags jsonb) RETURNS bigint[]
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE AS $$
BEGIN
    RETURN ARRAY(
        SELECT earful.tag_hash(key, value) FROM jsonb_each_text(tags) WHERE value IS NOT NULL
    );
END $$;

CREATE FUNCTION earful.cast_votes() RETURNS trigger {PLPGSQL}
DECLARE
    {ZONE}
BEGIN
    IF TG_OP <> 'INSERT' THEN
        DELETE FROM earful.votes WHERE ctid = ANY(ARRAY({VOTES_OF.format(aspects="removed")}
        ));
    END IF;
    IF TG_OP <> 'DELETE' THEN
        INSERT INTO earful.votes{VOTES.format(aspects="added")};
    ELSIF current_setting('earful.keep_topics', true) IS DISTINCT FROM 'on' THEN
        PERFORM earful.drop_unused(ARRAY(SELECT DISTINCT topic FROM removed));
    END IF;
    RETURN NULL;
END $$;

CREATE FUNCTION earful.move_aspects() RETURNS trigger {PLPGSQL}
BEGIN
    UPDATE earful.aspects SET created_at = amended.created_at, subject = amended.subject FROM (
        SELECT source, id, created_at, subject, rating, tags FROM added
        EXCEPT SELECT source, id, created_at, subject, rating, tags FROM removed
    ) AS amended WHERE (aspects.source, comment_id) = (amended.source, id);
    RETURN NULL;
END $$;

CREATE FUNCTION earful.count_votes() RETURNS trigger {PLPGSQL}
DECLARE
    sign integer := TG_ARGV[0];
    {ZONE}
    hours tid[];
    days tid[];
    all_topics tid[];
BEGIN
    WITH signed AS (
        SELECT date_trunc('hour', created_at, zone) AS hour, day, topic, source, subject,
            sign * positive AS positive, sign * negative AS negative, sign * neutral AS neutral,
            sign * comments AS comments
        FROM changed
    ), {_add_to("hourly", "hour, topic, source, subject", POLARITIES)},
    {_add_to("daily", "day, topic, source, subject", POLARITIES)},
    {_add_to("opinions", "day, source, subject", f"{POLARITIES}, comments")}
    SELECT ARRAY(SELECT ctid FROM hourly WHERE is_empty),
        ARRAY(SELECT ctid FROM daily WHERE is_empty),
        ARRAY(SELECT ctid FROM opinions WHERE is_empty)
    INTO hours, days, all_topics;
    DELETE FROM earful.hourly WHERE ctid = ANY(hours);
    DELETE FROM earful.daily WHERE ctid = ANY(days);
    DELETE FROM earful.opinions WHERE ctid = ANY(all_topics);
    RETURN NULL;
END $$;

CREATE FUNCTION earful.count_volume() RETURNS trigger {PLPGSQL}
DECLARE
    {ZONE}
    empty tid[];
BEGIN
    IF TG_OP = 'INSERT' THEN{VOLUME.format(changes=ADDED)};
    ELSIF TG_OP = 'DELETE' THEN{VOLUME.format(changes=REMOVED)};
    ELSE{VOLUME.format(changes=f"{ADDED} UNION ALL {REMOVED}")};
    END IF;
    DELETE FROM earful.volume WHERE ctid = ANY(empty);
    RETURN NULL;
END $$;

CREATE FUNCTION earful.drop_unused(names text[]) RETURNS void {PLPGSQL}
BEGIN
    IF EXISTS (SELECT FROM earful.alerts WHERE topic = ANY(names COLLATE "C")) THEN
        -- Two writers that remove a topic's last aspects take turns, so the second sees none left.
        PERFORM pg_advisory_xact_lock(hashtext('earful topics'));
        DELETE FROM earful.alerts WHERE topic = ANY(names COLLATE "C")
        AND (SELECT true FROM earful.aspects WHERE topic = alerts.topic LIMIT 1) IS NULL;
    END IF;
END $$;

CREATE FUNCTION earful.recast_votes(sources text[], ids text[]) RETURNS void {PLPGSQL}
DECLARE
    {ZONE}
    stale text[] := ARRAY(SELECT unnest(names) FROM earful.topic_recounts);
BEGIN
    DELETE FROM earful.votes WHERE ctid = ANY(ARRAY({VOTES_OF.format(aspects=THEIRS)}
        WHERE topic = ANY(stale COLLATE "C")
    ));
    INSERT INTO earful.votes SELECT * FROM ({VOTES.format(aspects=THEIRS)}
    ) AS due WHERE topic = ANY(stale COLLATE "C");
END $$;

CREATE FUNCTION earful.recount() RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    {ZONE}
    empty tid[];
BEGIN
    DELETE FROM earful.votes;
    DELETE FROM earful.hourly;
    DELETE FROM earful.daily;
    DELETE FROM earful.opinions;
    DELETE FROM earful.volume;
    -- In order of time, so that a period's rows lie together on the disk.
    INSERT INTO earful.votes{VOTES.format(aspects="earful.aspects")} ORDER BY created_at;
    {VOLUME.format(changes="SELECT *, 1 AS sign FROM earful.comments").strip()};
END $$;

CREATE TRIGGER count_insert AFTER INSERT ON earful.votes REFERENCING NEW TABLE AS changed
    FOR EACH STATEMENT EXECUTE FUNCTION earful.count_votes('1');
CREATE TRIGGER count_delete AFTER DELETE ON earful.votes REFERENCING OLD TABLE AS changed
    FOR EACH STATEMENT EXECUTE FUNCTION earful.count_votes('-1');
CREATE TRIGGER move_aspects AFTER UPDATE ON earful.comments
    REFERENCING NEW TABLE AS added OLD TABLE AS removed
    FOR EACH STATEMENT EXECUTE FUNCTION earful.move_aspects();

SELECT earful.recount();
CREATE INDEX comments_without_points ON earful.comments (created_at) WHERE NOT scored OR labelled;
CREATE INDEX votes_by_time ON earful.votes (created_at, source, comment_id);
ANALYZE earful.votes, earful.opinions, earful.hourly, earful.daily, earful.volume;
"""

TRIGGERS = """
CREATE TRIGGER {name}_insert AFTER INSERT ON earful.{table} REFERENCING NEW TABLE AS added
    FOR EACH STATEMENT EXECUTE FUNCTION earful.{name}();
CREATE TRIGGER {name}_update AFTER UPDATE ON earful.{table}
    REFERENCING NEW TABLE AS added OLD TABLE AS removed
    FOR EACH STATEMENT EXECUTE FUNCTION earful.{name}();
CREATE TRIGGER {name}_delete AFTER DELETE ON earful.{table} REFERENCING OLD TABLE AS removed
    FOR EACH STATEMENT EXECUTE FUNCTION earful.{name}();
"""

TOTALS = """
CREATE OR REPLACE VIEW reporting.{table} AS
SELECT source, nullif(subject, '') AS subject, topic, {period}, positive, negative, neutral,
    positive + negative + neutral AS mentions,
    (positive - negative)::double precision / (positive + negative + neutral) AS net
FROM earful.{table};

COMMENT ON VIEW reporting.{table} IS
    'Comments counted by source, subject, topic and {period}: once for each topic and polarity.';
COMMENT ON COLUMN reporting.{table}.positive IS 'Comments that praise the topic.';
COMMENT ON COLUMN reporting.{table}.negative IS 'Comments that complain about the topic.';
COMMENT ON COLUMN reporting.{table}.neutral IS
    'Comments that are lukewarm or mixed on the topic, or make a calm request.';
"""

ABOUT = {
    "TABLE earful.state": "One row: what every process that shares the database must agree on.",
    "TABLE earful.comments": "The latest version of each post or review.",
    "COLUMN earful.comments.dated": "Whether the source stated created_at. If not, it is earliest.",
    "COLUMN earful.comments.earliest": "The first time that any version of the comment names.",
    "COLUMN earful.comments.digest": "A hash of the text, then a hash of the other fields.",
    "COLUMN earful.comments.authors": "The keyed hashes of the authors of all its versions.",
    "COLUMN earful.comments.blanked_at": "When retention removed the text.",
    "COLUMN earful.comments.labelled": "Whether a label applies to the current text.",
    "TABLE earful.aspects": "Spans with a polarity. Their topic is as folded, before any merge.",
    "TABLE earful.votes": "A row for each comment and topic, after merges. Each polarity is 1 or "
    "0, and all are 0 for an ignored topic. Triggers keep it in step with aspects.",
    "COLUMN earful.votes.comments": "1 in one row of each comment, so that comments add up too.",
    "COLUMN earful.votes.stars": "A copy, like tag_hashes, so that a filter needs no join.",
    "TABLE earful.hourly": "Votes added up by hour and topic.",
    "TABLE earful.daily": "Votes added up by day and topic.",
    "TABLE earful.opinions": "Votes added up by day, over all topics.",
    "TABLE earful.volume": "Comments added up by day, model and stars.",
    "COLUMN earful.volume.rated": "Ratings given. The answers in one row of a survey share one.",
    "TABLE earful.topic_rules": "What users did to topics. counted_as and hidden follow from the "
    "other columns, up the chain of parents.",
    "TABLE earful.topic_recounts": "Edits to topic_rules whose votes are still to be cast again. "
    "The names are all that the moved topics counted under, before or after.",
    "TABLE earful.tombstones": "What was deleted or erased, so that no replay brings it back.",
    "TABLE earful.imports": "Each imported file. Its first import dates the revision of its rows.",
    "TABLE earful.rejects": "Records that were set aside, each with its reason.",
    "TABLE earful.inbox": "Messages that wait for a worker, where there is no Kafka.",
    "TABLE earful.workers": "The heartbeat of each worker.",
    "TABLE earful.feeds": "The cursor and the health of each connector.",
    "TABLE earful.feed_items": "What each connector has published, so that it sends only news.",
    "TABLE earful.feed_spending": "How much of its daily budget a paid feed has used.",
    "TABLE earful.alerts": "Incidents, from when they were raised until they ended.",
    "TABLE earful.deliveries": "Messages about alerts that are still to be sent. A destination is "
    "a keyed hash of its URL, which holds secrets.",
    "TABLE earful.watched": "When each source was first and last heard from, for alerts.",
    "TABLE earful.labels": "Verdicts on whole texts. An imported one has no comment_id, and "
    "applies to every comment with that text and no label of its own.",
    "TABLE earful.overruled": "What the model made of each labelled comment, so that taking a "
    "label back needs no model.",
    "TABLE earful.other_texts": "Other texts of a comment, so that erasure reaches their labels.",
    "TABLE earful.erased_texts": "Hashes of erased texts, which no file of labels brings back.",
    "TABLE earful.models": "Every model that was known. A row outlives its files.",
    "TABLE earful.model_files": "The files of models, in parts that are small enough to stream.",
    "TABLE earful.activations": "Each change of the live model. The first live one is bundled.",
    "TABLE earful.runs": "Each retraining run, with its data, scores and verdict.",
    "TABLE earful.schedule": "How far the schedule of retraining has been carried out.",
    "FUNCTION earful.cast_votes": "Keeps votes in step with aspects. A statement must insert, "
    "update or delete all the aspects of a comment together.",
    "FUNCTION earful.move_aspects": "Passes a change to a comment on to its aspects and votes.",
    "FUNCTION earful.count_votes": "Keeps the totals of votes in step.",
    "FUNCTION earful.count_volume": "Keeps the totals of comments in step.",
    "FUNCTION earful.drop_unused": "Deletes the alerts on topics that have no aspect left, since "
    "the name of a topic is what somebody wrote.",
    "FUNCTION earful.recast_votes": "Casts these comments' votes again, on the names that are in "
    "topic_recounts.",
    "FUNCTION earful.recount": "Rebuilds the votes and their totals, and the volume.",
}


def upgrade() -> None:
    run = op.get_bind().exec_driver_sql
    run(TABLES + FUNCTIONS)
    run(TRIGGERS.format(name="count_volume", table="comments"))
    run(TRIGGERS.format(name="cast_votes", table="aspects"))
    run(TOTALS.format(table="hourly", period="hour") + TOTALS.format(table="daily", period="day"))
    for target, about in ABOUT.items():
        run(f"COMMENT ON {target} IS %s", (about,))
