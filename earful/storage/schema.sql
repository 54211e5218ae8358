-- The schema that the migrations add up to, for reading. earful itself runs only the migrations.
-- After adding one, write this file again with: python -m tests.support.schema

CREATE SCHEMA earful;
CREATE SCHEMA reporting;
SET check_function_bodies = off;

CREATE FUNCTION earful.count_daily()
 RETURNS trigger
 LANGUAGE plpgsql
AS $$
DECLARE
    sign integer := TG_ARGV[0];
    zone text := (SELECT time_zone FROM earful.state);
BEGIN
    INSERT INTO earful.daily AS total
    SELECT (created_at AT TIME ZONE zone)::date, topic, source, coalesce(subject, ''),
        sign * count(*) FILTER (WHERE polarity = 'positive'),
        sign * count(*) FILTER (WHERE polarity = 'negative'),
        sign * count(*) FILTER (WHERE polarity = 'neutral')
    FROM changed GROUP BY 1, 2, 3, 4 ORDER BY 1, 2, 3, 4
    ON CONFLICT (day, topic, source, subject) DO UPDATE SET
        positive = total.positive + excluded.positive,
        negative = total.negative + excluded.negative,
        neutral = total.neutral + excluded.neutral;
    IF sign < 0 THEN
        DELETE FROM earful.daily WHERE (positive, negative, neutral) = (0, 0, 0)
        AND (day, topic, source, subject) IN (
            SELECT (created_at AT TIME ZONE zone)::date, topic, source, coalesce(subject, '') FROM changed
        );
    END IF;
    RETURN NULL;
END $$;

CREATE FUNCTION earful.count_hourly()
 RETURNS trigger
 LANGUAGE plpgsql
AS $$
DECLARE
    sign integer := TG_ARGV[0];
    zone text := (SELECT time_zone FROM earful.state);
BEGIN
    INSERT INTO earful.hourly AS total
    SELECT date_trunc('hour', created_at, zone), topic, source, coalesce(subject, ''),
        sign * count(*) FILTER (WHERE polarity = 'positive'),
        sign * count(*) FILTER (WHERE polarity = 'negative'),
        sign * count(*) FILTER (WHERE polarity = 'neutral')
    FROM changed GROUP BY 1, 2, 3, 4 ORDER BY 1, 2, 3, 4
    ON CONFLICT (hour, topic, source, subject) DO UPDATE SET
        positive = total.positive + excluded.positive,
        negative = total.negative + excluded.negative,
        neutral = total.neutral + excluded.neutral;
    IF sign < 0 THEN
        DELETE FROM earful.hourly WHERE (positive, negative, neutral) = (0, 0, 0)
        AND (hour, topic, source, subject) IN (
            SELECT date_trunc('hour', created_at, zone), topic, source, coalesce(subject, '') FROM changed
        );
    END IF;
    RETURN NULL;
END $$;

CREATE FUNCTION earful.count_mentions()
 RETURNS trigger
 LANGUAGE plpgsql
 SET enable_seqscan TO 'off'
 SET jit TO 'off'
AS $$
DECLARE
    sign integer := TG_ARGV[0];
    zone text := (SELECT time_zone FROM earful.state);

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
    
    INSERT INTO earful.mentions AS piece (day, source, subject, comments, taken_back, cells)
    SELECT (created_at AT TIME ZONE zone)::date, source, coalesce(subject, ''),
        sign * count(*) FILTER (WHERE 
    (SELECT count(*) FROM earful.aspects WHERE (source, comment_id) = (one.source, one.comment_id))
    = CASE TG_OP WHEN 'DELETE' THEN 0 ELSE size END
), (sign < 0)::int * sum(size), string_agg(cells, '')
    FROM (
        SELECT source, comment_id, created_at, subject, count(*) AS size, string_agg(int4send(
            8 * (SELECT number FROM earful.topics WHERE topic = aspect.topic) + 4 * (sign < 0)::int
            + CASE polarity WHEN 'positive' THEN 0 WHEN 'negative' THEN 1 ELSE 2 END
        ), '') AS cells
        FROM changed AS aspect GROUP BY 1, 2, 3, 4
    ) AS one GROUP BY 1, 2, 3
    ON CONFLICT (day, source, subject) WHERE has_room DO UPDATE SET
        comments = piece.comments + excluded.comments,
        taken_back = piece.taken_back + excluded.taken_back,
        cells = piece.cells || excluded.cells
;
    IF sign < 0 THEN
        -- Once a tenth of a day's cells take others back, both go.
        WITH worn AS (
            DELETE FROM earful.mentions WHERE (day, source, subject) IN (
                SELECT day, source, subject FROM earful.mentions
                WHERE (day, source, subject) IN (SELECT (created_at AT TIME ZONE zone)::date, source, coalesce(subject, '') FROM changed)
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

CREATE FUNCTION earful.count_volume()
 RETURNS trigger
 LANGUAGE plpgsql
 SET enable_seqscan TO 'off'
 SET jit TO 'off'
AS $$
DECLARE
    sign integer := TG_ARGV[0];
    zone text := (SELECT time_zone FROM earful.state);

BEGIN
    
    INSERT INTO earful.volume AS total
    SELECT (created_at AT TIME ZONE zone)::date, source, coalesce(subject, ''), model_version,
        round(rating), sign * count(*), sign * count(*) FILTER (WHERE NOT scored),
        sign * coalesce(sum(rating::numeric), 0)
    FROM changed GROUP BY 1, 2, 3, 4, 5
    ON CONFLICT (day, source, subject, model_version, stars) DO UPDATE SET
        comments = total.comments + excluded.comments,
        not_scored = total.not_scored + excluded.not_scored,
        rating_sum = total.rating_sum + excluded.rating_sum
;
    IF sign < 0 THEN
        DELETE FROM earful.volume WHERE comments = 0 AND (day, source, subject) IN (SELECT (created_at AT TIME ZONE zone)::date, source, coalesce(subject, '') FROM changed);
    END IF;
    RETURN NULL;
END $$;

CREATE FUNCTION earful.drop_unused(names text[])
 RETURNS void
 LANGUAGE plpgsql
 SET enable_seqscan TO 'off'
 SET jit TO 'off'
AS $$
BEGIN
    WITH gone AS (
        DELETE FROM earful.topics WHERE topic = ANY(names COLLATE "C")
        AND (SELECT true FROM earful.aspects WHERE topic = topics.topic LIMIT 1) IS NULL
        RETURNING topic
    )
    DELETE FROM earful.alerts WHERE topic IN (SELECT topic FROM gone);
END $$;

CREATE FUNCTION earful.recount()
 RETURNS void
 LANGUAGE plpgsql
AS $$
DECLARE
    sign integer := 1;
    zone text := (SELECT time_zone FROM earful.state);
BEGIN
    DELETE FROM earful.volume;
    DELETE FROM earful.mentions;
    INSERT INTO earful.topics SELECT DISTINCT topic FROM earful.aspects
    EXCEPT SELECT topic FROM earful.topics;
    
    INSERT INTO earful.volume AS total
    SELECT (created_at AT TIME ZONE zone)::date, source, coalesce(subject, ''), model_version,
        round(rating), sign * count(*), sign * count(*) FILTER (WHERE NOT scored),
        sign * coalesce(sum(rating::numeric), 0)
    FROM earful.comments GROUP BY 1, 2, 3, 4, 5
    ON CONFLICT (day, source, subject, model_version, stars) DO UPDATE SET
        comments = total.comments + excluded.comments,
        not_scored = total.not_scored + excluded.not_scored,
        rating_sum = total.rating_sum + excluded.rating_sum
;
    
    INSERT INTO earful.mentions AS piece (day, source, subject, comments, taken_back, cells)
    SELECT (created_at AT TIME ZONE zone)::date, source, coalesce(subject, ''),
        sign * count(*) FILTER (WHERE true), (sign < 0)::int * sum(size), string_agg(cells, '')
    FROM (
        SELECT source, comment_id, created_at, subject, count(*) AS size, string_agg(int4send(
            8 * (SELECT number FROM earful.topics WHERE topic = aspect.topic) + 4 * (sign < 0)::int
            + CASE polarity WHEN 'positive' THEN 0 WHEN 'negative' THEN 1 ELSE 2 END
        ), '') AS cells
        FROM earful.aspects AS aspect GROUP BY 1, 2, 3, 4
    ) AS one GROUP BY 1, 2, 3
    ON CONFLICT (day, source, subject) WHERE has_room DO UPDATE SET
        comments = piece.comments + excluded.comments,
        taken_back = piece.taken_back + excluded.taken_back,
        cells = piece.cells || excluded.cells
;
END $$;

CREATE TABLE earful.activations (
    at timestamp with time zone NOT NULL DEFAULT clock_timestamp(),
    version text NOT NULL,
    cause text NOT NULL DEFAULT 'command'::text,
    number integer NOT NULL GENERATED ALWAYS AS IDENTITY,
    PRIMARY KEY (number),
    CHECK (cause = ANY (ARRAY['command'::text, 'retraining'::text, 'rollback'::text, 'setting'::text, 'upgrade'::text]))
);

CREATE TABLE earful.alerts (
    id bigint NOT NULL GENERATED ALWAYS AS IDENTITY,
    kind text NOT NULL,
    topic text COLLATE "C",
    source text COLLATE "C",
    hours integer NOT NULL,
    observed integer NOT NULL,
    expected double precision NOT NULL,
    raised_at timestamp with time zone NOT NULL,
    seen_at timestamp with time zone NOT NULL,
    ended_at timestamp with time zone,
    PRIMARY KEY (id),
    CHECK (kind = ANY (ARRAY['burst'::text, 'new'::text, 'silent'::text]))
);
CREATE INDEX alerts_by_topic ON earful.alerts (topic);
CREATE UNIQUE INDEX one_alert_per_incident ON earful.alerts (topic, source) NULLS NOT DISTINCT WHERE (ended_at IS NULL);

CREATE TABLE earful.aspects (
    source text COLLATE "C" NOT NULL,
    comment_id text COLLATE "C" NOT NULL,
    start_char integer NOT NULL,
    end_char integer NOT NULL,
    subject text COLLATE "C",
    created_at timestamp with time zone NOT NULL,
    topic text COLLATE "C" NOT NULL,
    term text NOT NULL,
    polarity text NOT NULL,
    confidence double precision NOT NULL,
    corrected boolean NOT NULL,
    model_version text NOT NULL,
    PRIMARY KEY (source, comment_id, start_char),
    CHECK (polarity = ANY (ARRAY['positive'::text, 'negative'::text, 'neutral'::text]))
);
CREATE INDEX aspects_by_time ON earful.aspects (created_at);
CREATE INDEX aspects_by_topic ON earful.aspects (topic, created_at);
CREATE TRIGGER daily_1_insert AFTER INSERT ON earful.aspects REFERENCING NEW TABLE AS changed
    FOR EACH STATEMENT EXECUTE FUNCTION earful.count_daily('1');
CREATE TRIGGER daily_2_update AFTER UPDATE ON earful.aspects REFERENCING NEW TABLE AS changed
    FOR EACH STATEMENT EXECUTE FUNCTION earful.count_daily('1');
CREATE TRIGGER daily_3_update AFTER UPDATE ON earful.aspects REFERENCING OLD TABLE AS changed
    FOR EACH STATEMENT EXECUTE FUNCTION earful.count_daily('-1');
CREATE TRIGGER daily_4_delete AFTER DELETE ON earful.aspects REFERENCING OLD TABLE AS changed
    FOR EACH STATEMENT EXECUTE FUNCTION earful.count_daily('-1');
CREATE TRIGGER hourly_1_insert AFTER INSERT ON earful.aspects REFERENCING NEW TABLE AS changed
    FOR EACH STATEMENT EXECUTE FUNCTION earful.count_hourly('1');
CREATE TRIGGER hourly_2_update AFTER UPDATE ON earful.aspects REFERENCING NEW TABLE AS changed
    FOR EACH STATEMENT EXECUTE FUNCTION earful.count_hourly('1');
CREATE TRIGGER hourly_3_update AFTER UPDATE ON earful.aspects REFERENCING OLD TABLE AS changed
    FOR EACH STATEMENT EXECUTE FUNCTION earful.count_hourly('-1');
CREATE TRIGGER hourly_4_delete AFTER DELETE ON earful.aspects REFERENCING OLD TABLE AS changed
    FOR EACH STATEMENT EXECUTE FUNCTION earful.count_hourly('-1');
CREATE TRIGGER mentions_1_insert AFTER INSERT ON earful.aspects REFERENCING NEW TABLE AS changed
    FOR EACH STATEMENT EXECUTE FUNCTION earful.count_mentions('1');
CREATE TRIGGER mentions_2_update AFTER UPDATE ON earful.aspects REFERENCING NEW TABLE AS changed
    FOR EACH STATEMENT EXECUTE FUNCTION earful.count_mentions('1');
CREATE TRIGGER mentions_3_update AFTER UPDATE ON earful.aspects REFERENCING OLD TABLE AS changed
    FOR EACH STATEMENT EXECUTE FUNCTION earful.count_mentions('-1');
CREATE TRIGGER mentions_4_delete AFTER DELETE ON earful.aspects REFERENCING OLD TABLE AS changed
    FOR EACH STATEMENT EXECUTE FUNCTION earful.count_mentions('-1');

CREATE TABLE earful.comments (
    source text COLLATE "C" NOT NULL,
    id text COLLATE "C" NOT NULL,
    text text NOT NULL,
    created_at timestamp with time zone NOT NULL,
    dated boolean NOT NULL,
    earliest timestamp with time zone NOT NULL,
    revised_at timestamp with time zone,
    digest text NOT NULL,
    subject text COLLATE "C",
    url text,
    language text,
    rating double precision,
    tags jsonb,
    authors text[] COLLATE "C",
    scored boolean NOT NULL,
    model_version text NOT NULL,
    blanked_at timestamp with time zone,
    labelled boolean NOT NULL DEFAULT false,
    PRIMARY KEY (source, id)
);
CREATE INDEX comments_by_author ON earful.comments USING gin (authors) WHERE (authors IS NOT NULL);
CREATE INDEX comments_by_time ON earful.comments (created_at, source, id);
CREATE TRIGGER volume_1_insert AFTER INSERT ON earful.comments REFERENCING NEW TABLE AS changed
    FOR EACH STATEMENT EXECUTE FUNCTION earful.count_volume('1');
CREATE TRIGGER volume_2_update AFTER UPDATE ON earful.comments REFERENCING NEW TABLE AS changed
    FOR EACH STATEMENT EXECUTE FUNCTION earful.count_volume('1');
CREATE TRIGGER volume_3_update AFTER UPDATE ON earful.comments REFERENCING OLD TABLE AS changed
    FOR EACH STATEMENT EXECUTE FUNCTION earful.count_volume('-1');
CREATE TRIGGER volume_4_delete AFTER DELETE ON earful.comments REFERENCING OLD TABLE AS changed
    FOR EACH STATEMENT EXECUTE FUNCTION earful.count_volume('-1');

CREATE TABLE earful.daily (
    day date NOT NULL,
    topic text COLLATE "C" NOT NULL,
    source text COLLATE "C" NOT NULL,
    subject text COLLATE "C" NOT NULL,
    positive integer NOT NULL,
    negative integer NOT NULL,
    neutral integer NOT NULL,
    PRIMARY KEY (day, topic, source, subject)
) WITH (fillfactor=85);

CREATE TABLE earful.deliveries (
    alert bigint NOT NULL,
    destination text NOT NULL,
    is_end boolean NOT NULL,
    attempts integer NOT NULL DEFAULT 0,
    due_at timestamp with time zone NOT NULL,
    PRIMARY KEY (alert, destination, is_end)
);

CREATE TABLE earful.erased_texts (
    source text COLLATE "C" NOT NULL,
    text_hash text COLLATE "C" NOT NULL,
    PRIMARY KEY (source, text_hash)
);

CREATE TABLE earful.feed_items (
    source text COLLATE "C" NOT NULL,
    id text COLLATE "C" NOT NULL,
    digest text NOT NULL,
    ref text,
    subject text,
    created_at timestamp with time zone,
    author text COLLATE "C",
    checked_at timestamp with time zone NOT NULL DEFAULT now(),
    PRIMARY KEY (source, id)
);
CREATE INDEX feed_items_by_author ON earful.feed_items (source, author) WHERE (author IS NOT NULL);
CREATE INDEX feed_items_by_check ON earful.feed_items (source, checked_at) WHERE (ref IS NOT NULL);

CREATE TABLE earful.feed_spending (
    source text COLLATE "C" NOT NULL,
    day date NOT NULL,
    purpose text NOT NULL,
    posts bigint NOT NULL,
    PRIMARY KEY (source, day, purpose)
);

CREATE TABLE earful.feeds (
    source text COLLATE "C" NOT NULL,
    number integer NOT NULL GENERATED ALWAYS AS IDENTITY,
    connector text NOT NULL,
    cursor text NOT NULL DEFAULT '{}'::text,
    stopped boolean NOT NULL DEFAULT false,
    checked_at timestamp with time zone,
    problem text,
    notice text,
    noticed_at timestamp with time zone,
    next_try_at timestamp with time zone,
    PRIMARY KEY (source)
);

CREATE TABLE earful.hourly (
    hour timestamp with time zone NOT NULL,
    topic text COLLATE "C" NOT NULL,
    source text COLLATE "C" NOT NULL,
    subject text COLLATE "C" NOT NULL,
    positive integer NOT NULL,
    negative integer NOT NULL,
    neutral integer NOT NULL,
    PRIMARY KEY (hour, topic, source, subject)
) WITH (fillfactor=85);

CREATE TABLE earful.import_additions (
    import_id bigint NOT NULL,
    source text NOT NULL,
    ids text[] NOT NULL
);
CREATE INDEX import_additions_import_id_idx ON earful.import_additions (import_id);

CREATE TABLE earful.imports (
    source text NOT NULL,
    sha256 text NOT NULL,
    first_at timestamp with time zone NOT NULL DEFAULT clock_timestamp(),
    id bigint NOT NULL GENERATED ALWAYS AS IDENTITY,
    name text NOT NULL DEFAULT ''::text,
    layout text NOT NULL DEFAULT ''::text,
    time_zone text NOT NULL DEFAULT ''::text,
    imported_at timestamp with time zone NOT NULL DEFAULT now(),
    added bigint NOT NULL DEFAULT 0,
    removed boolean NOT NULL DEFAULT false,
    PRIMARY KEY (id)
);

CREATE TABLE earful.inbox (
    id bigint NOT NULL GENERATED ALWAYS AS IDENTITY,
    lane text NOT NULL,
    payload bytea NOT NULL,
    published_at timestamp with time zone NOT NULL DEFAULT now(),
    PRIMARY KEY (id),
    CHECK (lane = ANY (ARRAY['live'::text, 'bulk'::text]))
);
CREATE INDEX inbox_by_lane ON earful.inbox (lane, id);

CREATE TABLE earful.kafka_losses (
    id bigint NOT NULL GENERATED ALWAYS AS IDENTITY,
    noticed_at timestamp with time zone NOT NULL DEFAULT now(),
    topic text NOT NULL,
    partition integer NOT NULL,
    cause text NOT NULL,
    messages bigint NOT NULL,
    PRIMARY KEY (id),
    CHECK (cause = ANY (ARRAY['expired'::text, 'cut'::text, 'recreated'::text]))
);

CREATE TABLE earful.kafka_positions (
    topic text NOT NULL,
    partition integer NOT NULL,
    topic_id text,
    checked bigint NOT NULL,
    checkpoints jsonb NOT NULL,
    seen_end bigint NOT NULL,
    cut_at bigint,
    rewinds integer NOT NULL,
    PRIMARY KEY (topic, partition)
);

CREATE TABLE earful.kafka_receipts (
    id bigint NOT NULL GENERATED ALWAYS AS IDENTITY,
    topic text NOT NULL,
    partition integer NOT NULL,
    offsets bigint[] NOT NULL,
    fingerprints bigint[] NOT NULL,
    PRIMARY KEY (id)
);

CREATE TABLE earful.labels (
    source text COLLATE "C" NOT NULL,
    text_hash text COLLATE "C" NOT NULL,
    comment_id text COLLATE "C" NOT NULL,
    text text,
    aspects jsonb NOT NULL,
    labelled_at timestamp with time zone NOT NULL DEFAULT clock_timestamp(),
    PRIMARY KEY (source, text_hash, comment_id)
);

CREATE TABLE earful.mentions (
    day date NOT NULL,
    source text COLLATE "C" NOT NULL,
    subject text COLLATE "C" NOT NULL,
    comments integer NOT NULL,
    taken_back integer NOT NULL,
    cells bytea NOT NULL,
    has_room boolean GENERATED ALWAYS AS ((length(cells) < 600)) STORED
) WITH (fillfactor=80);
CREATE INDEX mentions_by_day ON earful.mentions (day, source, subject);
CREATE UNIQUE INDEX mentions_with_room ON earful.mentions (day, source, subject) WHERE has_room;

CREATE TABLE earful.model_files (
    version text NOT NULL,
    name text NOT NULL,
    part integer NOT NULL,
    data bytea NOT NULL,
    PRIMARY KEY (version, name, part)
);

CREATE TABLE earful.models (
    version text NOT NULL,
    origin text NOT NULL,
    base text,
    checksum text NOT NULL,
    size bigint NOT NULL,
    added_at timestamp with time zone NOT NULL DEFAULT clock_timestamp(),
    stored boolean NOT NULL DEFAULT false,
    named boolean NOT NULL DEFAULT false,
    PRIMARY KEY (version),
    CHECK (origin = ANY (ARRAY['bundled'::text, 'imported'::text, 'retrained'::text]))
);

CREATE TABLE earful.other_texts (
    source text COLLATE "C" NOT NULL,
    comment_id text COLLATE "C" NOT NULL,
    text_hash text COLLATE "C" NOT NULL,
    PRIMARY KEY (source, comment_id, text_hash)
);
CREATE INDEX other_texts_by_text ON earful.other_texts (source, text_hash);

CREATE TABLE earful.overruled (
    source text COLLATE "C" NOT NULL,
    comment_id text COLLATE "C" NOT NULL,
    text_hash text COLLATE "C" NOT NULL,
    aspects jsonb,
    model_version text NOT NULL,
    PRIMARY KEY (source, comment_id)
);
CREATE INDEX overruled_by_text ON earful.overruled (source, text_hash);

CREATE TABLE earful.rejects (
    id bigint NOT NULL GENERATED ALWAYS AS IDENTITY,
    digest text NOT NULL,
    origin text NOT NULL,
    reason text NOT NULL,
    payload text NOT NULL,
    rejected_at timestamp with time zone NOT NULL DEFAULT now(),
    sources text[] COLLATE "C" NOT NULL DEFAULT '{}'::text[],
    keys text[] COLLATE "C" NOT NULL DEFAULT '{}'::text[],
    PRIMARY KEY (id),
    UNIQUE (digest)
);
CREATE INDEX rejects_by_key ON earful.rejects USING gin (keys);

CREATE TABLE earful.runs (
    number integer NOT NULL GENERATED ALWAYS AS IDENTITY,
    scheduled boolean NOT NULL,
    machine text NOT NULL,
    started_at timestamp with time zone NOT NULL DEFAULT clock_timestamp(),
    finished_at timestamp with time zone,
    verdict text NOT NULL DEFAULT 'running'::text,
    reason text NOT NULL DEFAULT ''::text,
    live text,
    base text,
    candidate text,
    data jsonb,
    scores jsonb NOT NULL DEFAULT '[]'::jsonb,
    PRIMARY KEY (number),
    CHECK (verdict = ANY (ARRAY['running'::text, 'promoted'::text, 'refused'::text, 'too few labels'::text, 'failed'::text, 'interrupted'::text]))
);

CREATE TABLE earful.schedule (
    only_row boolean NOT NULL DEFAULT true,
    done_until timestamp with time zone NOT NULL DEFAULT now(),
    seen_at timestamp with time zone NOT NULL DEFAULT now(),
    next_at timestamp with time zone,
    least_new_labels integer NOT NULL DEFAULT 0,
    problem text,
    PRIMARY KEY (only_row),
    CHECK (only_row)
);

CREATE TABLE earful.state (
    only_row boolean NOT NULL DEFAULT true,
    time_zone text NOT NULL DEFAULT 'UTC'::text,
    author_key bytea NOT NULL DEFAULT (uuid_send(gen_random_uuid()) || uuid_send(gen_random_uuid())),
    PRIMARY KEY (only_row),
    CHECK (only_row)
);

CREATE TABLE earful.tombstones (
    source text COLLATE "C" NOT NULL,
    kind text COLLATE "C" NOT NULL,
    key text COLLATE "C" NOT NULL,
    PRIMARY KEY (source, kind, key),
    CHECK (kind = ANY (ARRAY['comment'::text, 'author'::text, 'source'::text]))
);

CREATE TABLE earful.topic_rules (
    topic text COLLATE "C" NOT NULL,
    parent text COLLATE "C",
    ignored boolean NOT NULL,
    counted_as text COLLATE "C" NOT NULL,
    hidden boolean NOT NULL,
    PRIMARY KEY (topic)
);

CREATE TABLE earful.topics (
    topic text COLLATE "C" NOT NULL,
    number integer NOT NULL GENERATED ALWAYS AS IDENTITY,
    PRIMARY KEY (topic),
    UNIQUE (number)
);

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
) WITH (fillfactor=85);

CREATE TABLE earful.watched (
    source text COLLATE "C" NOT NULL,
    since timestamp with time zone NOT NULL,
    newest timestamp with time zone NOT NULL,
    heard_at timestamp with time zone NOT NULL,
    PRIMARY KEY (source)
);

CREATE TABLE earful.workers (
    name text NOT NULL,
    model_version text NOT NULL,
    device text NOT NULL,
    records bigint NOT NULL,
    started_at timestamp with time zone NOT NULL DEFAULT now(),
    seen_at timestamp with time zone NOT NULL DEFAULT now(),
    problem text,
    PRIMARY KEY (name)
);

ALTER TABLE earful.deliveries ADD FOREIGN KEY (alert) REFERENCES earful.alerts(id) ON DELETE CASCADE;
ALTER TABLE earful.model_files ADD FOREIGN KEY (version) REFERENCES earful.models(version);

-- One row per post or review, in its latest version.
CREATE VIEW reporting.comments AS
 SELECT comments.source, comments.id, comments.subject, comments.created_at, comments.text,
    comments.url, comments.language, comments.rating, comments.tags, comments.scored,
    comments.model_version
   FROM earful.comments;

-- One row per opinion: a span of a comment, with its polarity.
CREATE VIEW reporting.aspects AS
 SELECT aspects.source, aspects.comment_id, aspects.subject, aspects.created_at, aspects.topic,
    aspects.term, aspects.start_char, aspects.end_char, aspects.polarity, aspects.confidence,
    aspects.corrected, aspects.model_version, aspects.topic AS original_topic
   FROM earful.aspects
  WHERE NOT (aspects.topic IN ( SELECT topic_rules.topic
           FROM earful.topic_rules))
UNION ALL
 SELECT aspects.source, aspects.comment_id, aspects.subject, aspects.created_at,
    topic_rules.counted_as AS topic, aspects.term, aspects.start_char, aspects.end_char,
    aspects.polarity, aspects.confidence, aspects.corrected, aspects.model_version,
    aspects.topic AS original_topic
   FROM earful.aspects
     JOIN earful.topic_rules USING (topic)
  WHERE NOT topic_rules.hidden;

-- Aspects counted by source, subject, topic and hour.
CREATE VIEW reporting.hourly AS
 SELECT merged.source, NULLIF(merged.subject, ''::text) AS subject, merged.topic, merged.hour,
    merged.positive, merged.negative, merged.neutral,
    merged.positive + merged.negative + merged.neutral AS mentions,
    (merged.positive - merged.negative)::double precision / (merged.positive + merged.negative + merged.neutral)::double precision AS net
   FROM ( SELECT hourly.source, hourly.subject, hourly.topic, hourly.hour, hourly.positive,
            hourly.negative, hourly.neutral
           FROM earful.hourly
          WHERE NOT (hourly.topic IN ( SELECT topic_rules.topic
                   FROM earful.topic_rules))
        UNION ALL
         SELECT hourly.source, hourly.subject, topic_rules.counted_as, hourly.hour,
            sum(hourly.positive)::integer AS sum, sum(hourly.negative)::integer AS sum,
            sum(hourly.neutral)::integer AS sum
           FROM earful.hourly
             JOIN earful.topic_rules USING (topic)
          WHERE NOT topic_rules.hidden
          GROUP BY hourly.source, hourly.subject, topic_rules.counted_as, hourly.hour) merged;

-- Aspects counted by source, subject, topic and day.
CREATE VIEW reporting.daily AS
 SELECT merged.source, NULLIF(merged.subject, ''::text) AS subject, merged.topic, merged.day,
    merged.positive, merged.negative, merged.neutral,
    merged.positive + merged.negative + merged.neutral AS mentions,
    (merged.positive - merged.negative)::double precision / (merged.positive + merged.negative + merged.neutral)::double precision AS net
   FROM ( SELECT daily.source, daily.subject, daily.topic, daily.day, daily.positive, daily.negative,
            daily.neutral
           FROM earful.daily
          WHERE NOT (daily.topic IN ( SELECT topic_rules.topic
                   FROM earful.topic_rules))
        UNION ALL
         SELECT daily.source, daily.subject, topic_rules.counted_as, daily.day,
            sum(daily.positive)::integer AS sum, sum(daily.negative)::integer AS sum,
            sum(daily.neutral)::integer AS sum
           FROM earful.daily
             JOIN earful.topic_rules USING (topic)
          WHERE NOT topic_rules.hidden
          GROUP BY daily.source, daily.subject, topic_rules.counted_as, daily.day) merged;
