-- The schema that the migrations add up to, for reading. earful itself runs only the migrations.
-- After adding one, write this file again with: python -m tests.support.schema

CREATE SCHEMA earful;
CREATE SCHEMA reporting;
SET check_function_bodies = off;

-- Keeps votes in step with aspects. A statement must insert, update or delete all the aspects of a
-- comment together.
CREATE FUNCTION earful.cast_votes()
 RETURNS trigger
 LANGUAGE plpgsql
 SET enable_seqscan TO 'off'
 SET enable_hashjoin TO 'off'
 SET enable_mergejoin TO 'off'
 SET jit TO 'off'
AS $$
DECLARE
    zone text := (SELECT time_zone FROM earful.state);
BEGIN
    IF TG_OP <> 'INSERT' THEN
        DELETE FROM earful.votes WHERE ctid = ANY(ARRAY(
            SELECT vote.ctid FROM (
                SELECT DISTINCT created_at, source, comment_id
                FROM removed
            ) AS one, LATERAL (
                SELECT ctid, topic FROM earful.votes WHERE (created_at, source, comment_id)
                    = (one.created_at, one.source, one.comment_id) OFFSET 0
            ) AS vote
        ));
    END IF;
    IF TG_OP <> 'DELETE' THEN
        INSERT INTO earful.votes
        SELECT created_at, (created_at AT TIME ZONE zone)::date, positive, negative, neutral,
            (first_char = min(first_char) OVER (PARTITION BY source, comment_id))::int AS comments,
            stars, tag_hashes, topic, source, coalesce(subject, ''), comment_id
        FROM (
            SELECT source, comment_id, coalesce(counted_as, topic) AS topic, created_at, subject,
                max((polarity = 'positive' AND hidden IS NOT TRUE)::int) AS positive,
                max((polarity = 'negative' AND hidden IS NOT TRUE)::int) AS negative,
                max((polarity = 'neutral' AND hidden IS NOT TRUE)::int) AS neutral,
                min(start_char) AS first_char
            FROM added LEFT JOIN earful.topic_rules USING (topic) GROUP BY 1, 2, 3, 4, 5
        ) AS voted, LATERAL (
            SELECT floor(rating + 0.5) AS stars, earful.tag_hashes(tags) AS tag_hashes
            FROM earful.comments WHERE (source, id) = (voted.source, comment_id) LIMIT 1
        ) AS its_comment;
    ELSIF current_setting('earful.keep_topics', true) IS DISTINCT FROM 'on' THEN
        PERFORM earful.drop_unused(ARRAY(SELECT DISTINCT topic FROM removed));
    END IF;
    RETURN NULL;
END $$;

CREATE FUNCTION earful.count_themes()
 RETURNS trigger
 LANGUAGE plpgsql
 SET enable_seqscan TO 'off'
 SET enable_hashjoin TO 'off'
 SET enable_mergejoin TO 'off'
 SET jit TO 'off'
AS $$
DECLARE
    zone text := (SELECT time_zone FROM earful.state);
    empty_totals tid[];
    empty_days tid[];
    empty_hours tid[];
BEGIN
    IF TG_OP = 'INSERT' THEN 
    WITH net AS MATERIALIZED (
        SELECT hour, day, theme, source, subject, stars, sum(sign) AS comments FROM (
            SELECT date_trunc('hour', created_at, zone) AS hour, day, unnest(counted) AS theme,
                source, coalesce(subject, '') AS subject, stars, sign
            FROM (SELECT *, 1 AS sign FROM added) AS changes
        ) AS votes GROUP BY 1, 2, 3, 4, 5, 6 HAVING sum(sign) <> 0
    ), totals AS (
        INSERT INTO earful.theme_totals AS total
        SELECT day, theme, stars, sum(comments), source, subject FROM net GROUP BY 1, 2, 3, 5, 6
        ON CONFLICT (day, theme, source, subject, stars)
        DO UPDATE SET comments = total.comments + excluded.comments RETURNING ctid, comments
    ), days AS (
        INSERT INTO earful.theme_days AS total
        SELECT day, theme, sum(comments), source FROM net GROUP BY 1, 2, 4
        ON CONFLICT (day, theme, source)
        DO UPDATE SET comments = total.comments + excluded.comments RETURNING ctid, comments
    ), hours AS (
        INSERT INTO earful.theme_hours AS total
        SELECT hour, theme, sum(comments), source FROM net GROUP BY 1, 2, 4
        ON CONFLICT (hour, theme, source)
        DO UPDATE SET comments = total.comments + excluded.comments RETURNING ctid, comments
    )
    SELECT ARRAY(SELECT ctid FROM totals WHERE comments = 0),
        ARRAY(SELECT ctid FROM days WHERE comments = 0),
        ARRAY(SELECT ctid FROM hours WHERE comments = 0)
    INTO empty_totals, empty_days, empty_hours
;
    ELSIF TG_OP = 'DELETE' THEN 
    WITH net AS MATERIALIZED (
        SELECT hour, day, theme, source, subject, stars, sum(sign) AS comments FROM (
            SELECT date_trunc('hour', created_at, zone) AS hour, day, unnest(counted) AS theme,
                source, coalesce(subject, '') AS subject, stars, sign
            FROM (SELECT *, -1 AS sign FROM removed) AS changes
        ) AS votes GROUP BY 1, 2, 3, 4, 5, 6 HAVING sum(sign) <> 0
    ), totals AS (
        INSERT INTO earful.theme_totals AS total
        SELECT day, theme, stars, sum(comments), source, subject FROM net GROUP BY 1, 2, 3, 5, 6
        ON CONFLICT (day, theme, source, subject, stars)
        DO UPDATE SET comments = total.comments + excluded.comments RETURNING ctid, comments
    ), days AS (
        INSERT INTO earful.theme_days AS total
        SELECT day, theme, sum(comments), source FROM net GROUP BY 1, 2, 4
        ON CONFLICT (day, theme, source)
        DO UPDATE SET comments = total.comments + excluded.comments RETURNING ctid, comments
    ), hours AS (
        INSERT INTO earful.theme_hours AS total
        SELECT hour, theme, sum(comments), source FROM net GROUP BY 1, 2, 4
        ON CONFLICT (hour, theme, source)
        DO UPDATE SET comments = total.comments + excluded.comments RETURNING ctid, comments
    )
    SELECT ARRAY(SELECT ctid FROM totals WHERE comments = 0),
        ARRAY(SELECT ctid FROM days WHERE comments = 0),
        ARRAY(SELECT ctid FROM hours WHERE comments = 0)
    INTO empty_totals, empty_days, empty_hours
;
    ELSE 
    WITH net AS MATERIALIZED (
        SELECT hour, day, theme, source, subject, stars, sum(sign) AS comments FROM (
            SELECT date_trunc('hour', created_at, zone) AS hour, day, unnest(counted) AS theme,
                source, coalesce(subject, '') AS subject, stars, sign
            FROM (SELECT *, 1 AS sign FROM added UNION ALL SELECT *, -1 AS sign FROM removed) AS changes
        ) AS votes GROUP BY 1, 2, 3, 4, 5, 6 HAVING sum(sign) <> 0
    ), totals AS (
        INSERT INTO earful.theme_totals AS total
        SELECT day, theme, stars, sum(comments), source, subject FROM net GROUP BY 1, 2, 3, 5, 6
        ON CONFLICT (day, theme, source, subject, stars)
        DO UPDATE SET comments = total.comments + excluded.comments RETURNING ctid, comments
    ), days AS (
        INSERT INTO earful.theme_days AS total
        SELECT day, theme, sum(comments), source FROM net GROUP BY 1, 2, 4
        ON CONFLICT (day, theme, source)
        DO UPDATE SET comments = total.comments + excluded.comments RETURNING ctid, comments
    ), hours AS (
        INSERT INTO earful.theme_hours AS total
        SELECT hour, theme, sum(comments), source FROM net GROUP BY 1, 2, 4
        ON CONFLICT (hour, theme, source)
        DO UPDATE SET comments = total.comments + excluded.comments RETURNING ctid, comments
    )
    SELECT ARRAY(SELECT ctid FROM totals WHERE comments = 0),
        ARRAY(SELECT ctid FROM days WHERE comments = 0),
        ARRAY(SELECT ctid FROM hours WHERE comments = 0)
    INTO empty_totals, empty_days, empty_hours
;
    END IF;
    DELETE FROM earful.theme_totals WHERE ctid = ANY(empty_totals);
    DELETE FROM earful.theme_days WHERE ctid = ANY(empty_days);
    DELETE FROM earful.theme_hours WHERE ctid = ANY(empty_hours);
    RETURN NULL;
END $$;

CREATE FUNCTION earful.count_themes_again()
 RETURNS trigger
 LANGUAGE plpgsql
AS $$
DECLARE
    zone text := (SELECT time_zone FROM earful.state);
    empty_totals tid[];
    empty_days tid[];
    empty_hours tid[];
BEGIN
    LOCK earful.comment_themes IN EXCLUSIVE MODE;
    UPDATE earful.comment_themes SET day = date(created_at AT TIME ZONE zone)
    WHERE day <> date(created_at AT TIME ZONE zone);
    DELETE FROM earful.theme_totals;
    DELETE FROM earful.theme_days;
    DELETE FROM earful.theme_hours;
    
    WITH net AS MATERIALIZED (
        SELECT hour, day, theme, source, subject, stars, sum(sign) AS comments FROM (
            SELECT date_trunc('hour', created_at, zone) AS hour, day, unnest(counted) AS theme,
                source, coalesce(subject, '') AS subject, stars, sign
            FROM (SELECT *, 1 AS sign FROM earful.comment_themes) AS changes
        ) AS votes GROUP BY 1, 2, 3, 4, 5, 6 HAVING sum(sign) <> 0
    ), totals AS (
        INSERT INTO earful.theme_totals AS total
        SELECT day, theme, stars, sum(comments), source, subject FROM net GROUP BY 1, 2, 3, 5, 6
        ON CONFLICT (day, theme, source, subject, stars)
        DO UPDATE SET comments = total.comments + excluded.comments RETURNING ctid, comments
    ), days AS (
        INSERT INTO earful.theme_days AS total
        SELECT day, theme, sum(comments), source FROM net GROUP BY 1, 2, 4
        ON CONFLICT (day, theme, source)
        DO UPDATE SET comments = total.comments + excluded.comments RETURNING ctid, comments
    ), hours AS (
        INSERT INTO earful.theme_hours AS total
        SELECT hour, theme, sum(comments), source FROM net GROUP BY 1, 2, 4
        ON CONFLICT (hour, theme, source)
        DO UPDATE SET comments = total.comments + excluded.comments RETURNING ctid, comments
    )
    SELECT ARRAY(SELECT ctid FROM totals WHERE comments = 0),
        ARRAY(SELECT ctid FROM days WHERE comments = 0),
        ARRAY(SELECT ctid FROM hours WHERE comments = 0)
    INTO empty_totals, empty_days, empty_hours
;
    RETURN NULL;
END $$;

-- Keeps the totals of comments in step.
CREATE FUNCTION earful.count_volume()
 RETURNS trigger
 LANGUAGE plpgsql
 SET enable_seqscan TO 'off'
 SET enable_hashjoin TO 'off'
 SET enable_mergejoin TO 'off'
 SET jit TO 'off'
AS $$
DECLARE
    zone text := (SELECT time_zone FROM earful.state);
    empty tid[];
BEGIN
    IF TG_OP = 'INSERT' THEN
        WITH signed AS (
            SELECT (created_at AT TIME ZONE zone)::date AS day, source,
                coalesce(subject, '') AS subject, model_version, floor(rating + 0.5) AS stars,
                sign AS comments, sign * (NOT scored)::int AS not_scored,
                sign * (own IS NOT NULL)::int AS rated, sign * coalesce(own, 0) AS rating_sum
            FROM (SELECT *, 1 AS sign FROM added) AS changes,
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
        SELECT ARRAY(SELECT ctid FROM changed WHERE comments = 0) INTO empty;
    ELSIF TG_OP = 'DELETE' THEN
        WITH signed AS (
            SELECT (created_at AT TIME ZONE zone)::date AS day, source,
                coalesce(subject, '') AS subject, model_version, floor(rating + 0.5) AS stars,
                sign AS comments, sign * (NOT scored)::int AS not_scored,
                sign * (own IS NOT NULL)::int AS rated, sign * coalesce(own, 0) AS rating_sum
            FROM (SELECT *, -1 AS sign FROM removed) AS changes,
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
        SELECT ARRAY(SELECT ctid FROM changed WHERE comments = 0) INTO empty;
    ELSE
        WITH signed AS (
            SELECT (created_at AT TIME ZONE zone)::date AS day, source,
                coalesce(subject, '') AS subject, model_version, floor(rating + 0.5) AS stars,
                sign AS comments, sign * (NOT scored)::int AS not_scored,
                sign * (own IS NOT NULL)::int AS rated, sign * coalesce(own, 0) AS rating_sum
            FROM (SELECT *, 1 AS sign FROM added UNION ALL SELECT *, -1 AS sign FROM removed) AS changes,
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
        SELECT ARRAY(SELECT ctid FROM changed WHERE comments = 0) INTO empty;
    END IF;
    DELETE FROM earful.volume WHERE ctid = ANY(empty);
    RETURN NULL;
END $$;

-- Keeps the totals of votes in step.
CREATE FUNCTION earful.count_votes()
 RETURNS trigger
 LANGUAGE plpgsql
 SET enable_seqscan TO 'off'
 SET enable_hashjoin TO 'off'
 SET enable_mergejoin TO 'off'
 SET jit TO 'off'
AS $$
DECLARE
    sign integer := TG_ARGV[0];
    zone text := (SELECT time_zone FROM earful.state);
    hours tid[];
    days tid[];
    all_topics tid[];
BEGIN
    WITH signed AS (
        SELECT date_trunc('hour', created_at, zone) AS hour, day, topic, source, subject,
            sign * positive AS positive, sign * negative AS negative, sign * neutral AS neutral,
            sign * comments AS comments
        FROM changed
    ), hourly AS (
        INSERT INTO earful.hourly AS total (hour, topic, source, subject, positive, negative, neutral)
        SELECT hour, topic, source, subject, sum(positive), sum(negative), sum(neutral)
        FROM signed GROUP BY hour, topic, source, subject
        HAVING (sum(positive), sum(negative), sum(neutral)) <> (0, 0, 0)
        ON CONFLICT (hour, topic, source, subject) DO UPDATE SET
            positive = total.positive + excluded.positive,
            negative = total.negative + excluded.negative,
            neutral = total.neutral + excluded.neutral
        RETURNING ctid, positive + negative + neutral = 0 AS is_empty
    ),
    daily AS (
        INSERT INTO earful.daily AS total (day, topic, source, subject, positive, negative, neutral)
        SELECT day, topic, source, subject, sum(positive), sum(negative), sum(neutral)
        FROM signed GROUP BY day, topic, source, subject
        HAVING (sum(positive), sum(negative), sum(neutral)) <> (0, 0, 0)
        ON CONFLICT (day, topic, source, subject) DO UPDATE SET
            positive = total.positive + excluded.positive,
            negative = total.negative + excluded.negative,
            neutral = total.neutral + excluded.neutral
        RETURNING ctid, positive + negative + neutral = 0 AS is_empty
    ),
    opinions AS (
        INSERT INTO earful.opinions AS total (day, source, subject, positive, negative, neutral, comments)
        SELECT day, source, subject, sum(positive), sum(negative), sum(neutral), sum(comments)
        FROM signed GROUP BY day, source, subject
        HAVING (sum(positive), sum(negative), sum(neutral), sum(comments)) <> (0, 0, 0, 0)
        ON CONFLICT (day, source, subject) DO UPDATE SET
            positive = total.positive + excluded.positive,
            negative = total.negative + excluded.negative,
            neutral = total.neutral + excluded.neutral,
            comments = total.comments + excluded.comments
        RETURNING ctid, positive + negative + neutral + comments = 0 AS is_empty
    )
    SELECT ARRAY(SELECT ctid FROM hourly WHERE is_empty),
        ARRAY(SELECT ctid FROM daily WHERE is_empty),
        ARRAY(SELECT ctid FROM opinions WHERE is_empty)
    INTO hours, days, all_topics;
    DELETE FROM earful.hourly WHERE ctid = ANY(hours);
    DELETE FROM earful.daily WHERE ctid = ANY(days);
    DELETE FROM earful.opinions WHERE ctid = ANY(all_topics);
    RETURN NULL;
END $$;

-- Deletes the alerts on topics that have no aspect left, since the name of a topic is what somebody
-- wrote.
CREATE FUNCTION earful.drop_unused(names text[])
 RETURNS void
 LANGUAGE plpgsql
 SET enable_seqscan TO 'off'
 SET enable_hashjoin TO 'off'
 SET enable_mergejoin TO 'off'
 SET jit TO 'off'
AS $$
BEGIN
    IF EXISTS (SELECT FROM earful.alerts WHERE topic = ANY(names COLLATE "C")) THEN
        -- Two writers that remove a topic's last aspects take turns, so the second sees none left.
        PERFORM pg_advisory_xact_lock(hashtext('earful topics'));
        DELETE FROM earful.alerts WHERE topic = ANY(names COLLATE "C")
        AND (SELECT true FROM earful.aspects WHERE topic = alerts.topic LIMIT 1) IS NULL;
    END IF;
END $$;

CREATE FUNCTION earful.follow_comments()
 RETURNS trigger
 LANGUAGE plpgsql
 SET enable_seqscan TO 'off'
 SET enable_hashjoin TO 'off'
 SET enable_mergejoin TO 'off'
 SET jit TO 'off'
AS $$
DECLARE
    zone text := (SELECT time_zone FROM earful.state);
BEGIN
    UPDATE earful.comment_themes AS own SET (created_at, day, stars, rating, tag_hashes, subject, survey_row) = (
        new_row.created_at, date(new_row.created_at AT TIME ZONE zone),
        floor(new_row.rating + 0.5), new_row.rating,
        earful.tag_hashes(new_row.tags), new_row.subject, new_row.tags ->> 'earful:row'
    ) FROM (
        SELECT source, id, created_at, rating, tags, subject FROM added
        EXCEPT SELECT source, id, created_at, rating, tags, subject FROM removed
    ) AS new_row WHERE (own.source, comment_id) = (new_row.source, id);
    UPDATE earful.points SET vector = NULL FROM added
    WHERE (points.source, comment_id) = (added.source, id)
    AND blanked_at IS NOT NULL AND vector IS NOT NULL;
    RETURN NULL;
END $$;

CREATE FUNCTION earful.forget_points()
 RETURNS trigger
 LANGUAGE plpgsql
 SET enable_seqscan TO 'off'
 SET enable_hashjoin TO 'off'
 SET enable_mergejoin TO 'off'
 SET jit TO 'off'
AS $$
BEGIN
    -- Whoever saves themes checks, under this lock, that their origins still exist.
    PERFORM pg_advisory_xact_lock_shared(hashtext('earful themes'));
    DELETE FROM earful.points AS own USING removed
    WHERE (own.source, comment_id) = (removed.source, removed.id);
    DELETE FROM earful.comment_themes AS own USING removed
    WHERE (own.source, comment_id) = (removed.source, removed.id);
    DELETE FROM earful.theme_edits AS own USING removed
    WHERE (own.source, comment_id) = (removed.source, removed.id);
    WITH gone AS (
        DELETE FROM earful.theme_origins AS own USING removed
        WHERE (own.source, comment_id) = (removed.source, removed.id) RETURNING theme, gave
    )
    UPDATE earful.themes SET erased_from = erased_from OR of_centre,
        found_name = CASE WHEN NOT of_name THEN found_name END,
        name = CASE WHEN renamed OR NOT of_name THEN name ELSE 'Theme ' || id END,
        name_key = CASE WHEN renamed OR NOT of_name THEN name_key END
    FROM (
        SELECT theme, bool_or(gave = 'name') AS of_name, bool_or(gave = 'centre') AS of_centre
        FROM gone GROUP BY theme
    ) AS lost WHERE id = theme;
    RETURN NULL;
END $$;

CREATE FUNCTION earful.hash_tombstone()
 RETURNS trigger
 LANGUAGE plpgsql
AS $$
BEGIN
    NEW.key = earful.tombstone_key(NEW.key);
    RETURN NEW;
END $$;

-- Passes a change to a comment on to its aspects and votes.
CREATE FUNCTION earful.move_aspects()
 RETURNS trigger
 LANGUAGE plpgsql
 SET enable_seqscan TO 'off'
 SET enable_hashjoin TO 'off'
 SET enable_mergejoin TO 'off'
 SET jit TO 'off'
AS $$
BEGIN
    UPDATE earful.aspects SET created_at = amended.created_at, subject = amended.subject FROM (
        SELECT source, id, created_at, subject, rating, tags FROM added
        EXCEPT SELECT source, id, created_at, subject, rating, tags FROM removed
    ) AS amended WHERE (aspects.source, comment_id) = (amended.source, id);
    RETURN NULL;
END $$;

CREATE FUNCTION earful.note_arrivals()
 RETURNS trigger
 LANGUAGE plpgsql
AS $$
BEGIN
    IF EXISTS (SELECT FROM earful.watches) THEN
        INSERT INTO earful.arrivals SELECT source, id FROM added
        WHERE created_at > now() - interval '3 days' AND (stamps IS NOT NULL OR NOT EXISTS (
            SELECT FROM earful.imports WHERE imports.source = added.source COLLATE "default"
            AND first_at >= coalesce(revised_at, created_at)
        ));
    END IF;
    RETURN NULL;
END $$;

-- Casts these comments' votes again, on the names that are in topic_recounts.
CREATE FUNCTION earful.recast_votes(sources text[], ids text[])
 RETURNS void
 LANGUAGE plpgsql
 SET enable_seqscan TO 'off'
 SET enable_hashjoin TO 'off'
 SET enable_mergejoin TO 'off'
 SET jit TO 'off'
AS $$
DECLARE
    zone text := (SELECT time_zone FROM earful.state);
    stale text[] := ARRAY(SELECT unnest(names) FROM earful.topic_recounts);
BEGIN
    DELETE FROM earful.votes WHERE ctid = ANY(ARRAY(
            SELECT vote.ctid FROM (
                SELECT DISTINCT created_at, source, comment_id
                FROM (
                SELECT aspect.* FROM unnest(sources, ids) AS one (source, id), LATERAL (
                    SELECT * FROM earful.aspects
                    WHERE (source, comment_id) = (one.source, one.id) OFFSET 0
                ) AS aspect
            ) AS theirs
            ) AS one, LATERAL (
                SELECT ctid, topic FROM earful.votes WHERE (created_at, source, comment_id)
                    = (one.created_at, one.source, one.comment_id) OFFSET 0
            ) AS vote
        WHERE topic = ANY(stale COLLATE "C")
    ));
    INSERT INTO earful.votes SELECT * FROM (
        SELECT created_at, (created_at AT TIME ZONE zone)::date, positive, negative, neutral,
            (first_char = min(first_char) OVER (PARTITION BY source, comment_id))::int AS comments,
            stars, tag_hashes, topic, source, coalesce(subject, ''), comment_id
        FROM (
            SELECT source, comment_id, coalesce(counted_as, topic) AS topic, created_at, subject,
                max((polarity = 'positive' AND hidden IS NOT TRUE)::int) AS positive,
                max((polarity = 'negative' AND hidden IS NOT TRUE)::int) AS negative,
                max((polarity = 'neutral' AND hidden IS NOT TRUE)::int) AS neutral,
                min(start_char) AS first_char
            FROM (
                SELECT aspect.* FROM unnest(sources, ids) AS one (source, id), LATERAL (
                    SELECT * FROM earful.aspects
                    WHERE (source, comment_id) = (one.source, one.id) OFFSET 0
                ) AS aspect
            ) AS theirs LEFT JOIN earful.topic_rules USING (topic) GROUP BY 1, 2, 3, 4, 5
        ) AS voted, LATERAL (
            SELECT floor(rating + 0.5) AS stars, earful.tag_hashes(tags) AS tag_hashes
            FROM earful.comments WHERE (source, id) = (voted.source, comment_id) LIMIT 1
        ) AS its_comment
    ) AS due WHERE topic = ANY(stale COLLATE "C");
END $$;

-- Rebuilds the votes and their totals, and the volume.
CREATE FUNCTION earful.recount()
 RETURNS void
 LANGUAGE plpgsql
AS $$
DECLARE
    zone text := (SELECT time_zone FROM earful.state);
    empty tid[];
BEGIN
    DELETE FROM earful.votes;
    DELETE FROM earful.hourly;
    DELETE FROM earful.daily;
    DELETE FROM earful.opinions;
    DELETE FROM earful.volume;
    -- In order of time, so that a period's rows lie together on the disk.
    INSERT INTO earful.votes
        SELECT created_at, (created_at AT TIME ZONE zone)::date, positive, negative, neutral,
            (first_char = min(first_char) OVER (PARTITION BY source, comment_id))::int AS comments,
            stars, tag_hashes, topic, source, coalesce(subject, ''), comment_id
        FROM (
            SELECT source, comment_id, coalesce(counted_as, topic) AS topic, created_at, subject,
                max((polarity = 'positive' AND hidden IS NOT TRUE)::int) AS positive,
                max((polarity = 'negative' AND hidden IS NOT TRUE)::int) AS negative,
                max((polarity = 'neutral' AND hidden IS NOT TRUE)::int) AS neutral,
                min(start_char) AS first_char
            FROM earful.aspects LEFT JOIN earful.topic_rules USING (topic) GROUP BY 1, 2, 3, 4, 5
        ) AS voted, LATERAL (
            SELECT floor(rating + 0.5) AS stars, earful.tag_hashes(tags) AS tag_hashes
            FROM earful.comments WHERE (source, id) = (voted.source, comment_id) LIMIT 1
        ) AS its_comment ORDER BY created_at;
    WITH signed AS (
            SELECT (created_at AT TIME ZONE zone)::date AS day, source,
                coalesce(subject, '') AS subject, model_version, floor(rating + 0.5) AS stars,
                sign AS comments, sign * (NOT scored)::int AS not_scored,
                sign * (own IS NOT NULL)::int AS rated, sign * coalesce(own, 0) AS rating_sum
            FROM (SELECT *, 1 AS sign FROM earful.comments) AS changes,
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
        SELECT ARRAY(SELECT ctid FROM changed WHERE comments = 0) INTO empty;
END $$;

CREATE FUNCTION earful.tag_hash(key text, value text)
 RETURNS bigint
 LANGUAGE sql
 IMMUTABLE PARALLEL SAFE
AS $$
    SELECT hashtextextended(value COLLATE "C", hashtextextended(key COLLATE "C", 0))
$$;

CREATE FUNCTION earful.tag_hashes(tags jsonb)
 RETURNS bigint[]
 LANGUAGE plpgsql
 IMMUTABLE PARALLEL SAFE STRICT
AS $$
BEGIN
    RETURN ARRAY(
        SELECT earful.tag_hash(key, value) FROM jsonb_each_text(tags) WHERE value IS NOT NULL
    );
END $$;

CREATE FUNCTION earful.tombstone_key(key text)
 RETURNS text
 LANGUAGE sql
 STABLE
AS $$
    SELECT CASE WHEN strpos(key, '://') = 0 THEN key
        ELSE 'sha256:' || encode(sha256(convert_to(key, 'UTF8')), 'hex') END
$$;

-- Each change of the live model. The first live one is bundled.
CREATE TABLE earful.activations (
    at timestamp with time zone NOT NULL DEFAULT clock_timestamp(),
    version text NOT NULL,
    cause text NOT NULL DEFAULT 'command'::text,
    number integer NOT NULL GENERATED ALWAYS AS IDENTITY,
    PRIMARY KEY (number),
    CHECK (cause = ANY (ARRAY['command'::text, 'retraining'::text, 'rollback'::text, 'setting'::text, 'upgrade'::text]))
);

-- The comments of each incident. Names and quotes are read through these, never copied.
CREATE TABLE earful.alert_comments (
    alert bigint NOT NULL,
    place bigint NOT NULL GENERATED ALWAYS AS IDENTITY,
    -- False for a comment of another burst that turned out to be the same incident.
    own boolean NOT NULL,
    source text COLLATE "C" NOT NULL,
    comment_id text COLLATE "C" NOT NULL,
    PRIMARY KEY (alert, source, comment_id)
);

-- Incidents, from when they were raised until they ended.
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
    -- Null for a problem that fitted no one theme.
    theme integer,
    watch integer,
    PRIMARY KEY (id),
    CHECK (kind = ANY (ARRAY['burst'::text, 'new'::text, 'silent'::text, 'problem'::text, 'watch'::text]))
);
CREATE INDEX alerts_by_topic ON earful.alerts (topic);
CREATE UNIQUE INDEX one_alert_per_incident ON earful.alerts (topic, source, theme, watch) NULLS NOT DISTINCT WHERE ((ended_at IS NULL) AND (num_nonnulls(topic, source, theme, watch) > 0));

-- Live comments that are still to be checked for watch words.
CREATE TABLE earful.arrivals (
    source text COLLATE "C" NOT NULL,
    comment_id text COLLATE "C" NOT NULL
);

-- Spans with a polarity. Their topic is as folded, before any merge.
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
CREATE TRIGGER cast_votes_delete AFTER DELETE ON earful.aspects REFERENCING OLD TABLE AS removed
    FOR EACH STATEMENT EXECUTE FUNCTION earful.cast_votes();
CREATE TRIGGER cast_votes_insert AFTER INSERT ON earful.aspects REFERENCING NEW TABLE AS added
    FOR EACH STATEMENT EXECUTE FUNCTION earful.cast_votes();
CREATE TRIGGER cast_votes_update AFTER UPDATE ON earful.aspects REFERENCING OLD TABLE AS removed NEW TABLE AS added
    FOR EACH STATEMENT EXECUTE FUNCTION earful.cast_votes();

-- The weekly brief for each destination. Not due once sent.
CREATE TABLE earful.briefs (
    week date NOT NULL,
    destination text NOT NULL,
    attempts integer NOT NULL DEFAULT 0,
    due_at timestamp with time zone,
    PRIMARY KEY (week, destination)
);

-- A narrow row for each comment that was read for points, with copies of what filters need.
CREATE TABLE earful.comment_themes (
    created_at timestamp with time zone NOT NULL,
    stars double precision,
    rating double precision,
    day date NOT NULL,
    source text COLLATE "C" NOT NULL,
    comment_id text COLLATE "C" NOT NULL,
    -- What the comment counts for, once each: themes after merges, and groups (0 and below).
    counted integer[] NOT NULL,
    tag_hashes bigint[],
    subject text COLLATE "C",
    survey_row text COLLATE "C",
    -- The theme of each point, by its place and before merges, or null.
    assigned integer[] NOT NULL,
    PRIMARY KEY (source, comment_id)
) WITH (fillfactor=90);
CREATE INDEX comment_themes_by_time ON earful.comment_themes (created_at, source, comment_id);
CREATE TRIGGER count_delete AFTER DELETE ON earful.comment_themes REFERENCING OLD TABLE AS removed
    FOR EACH STATEMENT EXECUTE FUNCTION earful.count_themes();
CREATE TRIGGER count_insert AFTER INSERT ON earful.comment_themes REFERENCING NEW TABLE AS added
    FOR EACH STATEMENT EXECUTE FUNCTION earful.count_themes();
CREATE TRIGGER count_update AFTER UPDATE ON earful.comment_themes REFERENCING OLD TABLE AS removed NEW TABLE AS added
    FOR EACH STATEMENT EXECUTE FUNCTION earful.count_themes();

-- The latest version of each post or review.
CREATE TABLE earful.comments (
    source text COLLATE "C" NOT NULL,
    id text COLLATE "C" NOT NULL,
    text text NOT NULL,
    created_at timestamp with time zone NOT NULL,
    -- Whether the source stated created_at. If not, it is earliest.
    dated boolean NOT NULL,
    -- The first time that any version of the comment names.
    earliest timestamp with time zone NOT NULL,
    revised_at timestamp with time zone,
    -- A hash of the text, then a hash of the other fields.
    digest text NOT NULL,
    subject text COLLATE "C",
    url text,
    language text,
    rating double precision,
    tags jsonb,
    -- The keyed hashes of the authors of all its versions.
    authors text[] COLLATE "C",
    scored boolean NOT NULL,
    model_version text NOT NULL,
    -- When retention removed the text.
    blanked_at timestamp with time zone,
    -- Whether a label applies to the current text.
    labelled boolean NOT NULL DEFAULT false,
    -- While no version states revised_at: when each was first seen, by its digest.
    stamps jsonb,
    PRIMARY KEY (source, id)
);
CREATE INDEX comments_by_author ON earful.comments USING gin (authors) WHERE (authors IS NOT NULL);
CREATE INDEX comments_by_row ON earful.comments USING hash (((tags ->> 'earful:row'::text))) WHERE ((tags ->> 'earful:row'::text) IS NOT NULL);
CREATE INDEX comments_by_time ON earful.comments (created_at, source, id);
CREATE INDEX comments_without_points ON earful.comments (created_at) WHERE ((NOT scored) OR labelled);
CREATE TRIGGER arrivals_insert AFTER INSERT ON earful.comments REFERENCING NEW TABLE AS added
    FOR EACH STATEMENT EXECUTE FUNCTION earful.note_arrivals();
CREATE TRIGGER count_volume_delete AFTER DELETE ON earful.comments REFERENCING OLD TABLE AS removed
    FOR EACH STATEMENT EXECUTE FUNCTION earful.count_volume();
CREATE TRIGGER count_volume_insert AFTER INSERT ON earful.comments REFERENCING NEW TABLE AS added
    FOR EACH STATEMENT EXECUTE FUNCTION earful.count_volume();
CREATE TRIGGER count_volume_update AFTER UPDATE ON earful.comments REFERENCING OLD TABLE AS removed NEW TABLE AS added
    FOR EACH STATEMENT EXECUTE FUNCTION earful.count_volume();
CREATE TRIGGER move_aspects AFTER UPDATE ON earful.comments REFERENCING OLD TABLE AS removed NEW TABLE AS added
    FOR EACH STATEMENT EXECUTE FUNCTION earful.move_aspects();
CREATE TRIGGER points_delete AFTER DELETE ON earful.comments REFERENCING OLD TABLE AS removed
    FOR EACH STATEMENT EXECUTE FUNCTION earful.forget_points();
CREATE TRIGGER points_update AFTER UPDATE ON earful.comments REFERENCING OLD TABLE AS removed NEW TABLE AS added
    FOR EACH STATEMENT EXECUTE FUNCTION earful.follow_comments();

-- Votes added up by day and topic.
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

-- Messages about alerts that are still to be sent. A destination is a keyed hash of its URL, which
-- holds secrets.
CREATE TABLE earful.deliveries (
    alert bigint NOT NULL,
    destination text NOT NULL,
    is_end boolean NOT NULL,
    attempts integer NOT NULL DEFAULT 0,
    due_at timestamp with time zone NOT NULL,
    PRIMARY KEY (alert, destination, is_end)
);

-- Hashes of erased texts, which no file of labels brings back.
CREATE TABLE earful.erased_texts (
    source text COLLATE "C" NOT NULL,
    text_hash text COLLATE "C" NOT NULL,
    PRIMARY KEY (source, text_hash)
);

-- What each connector has published, so that it sends only news.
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

-- How much of its daily budget a paid feed has used.
CREATE TABLE earful.feed_spending (
    source text COLLATE "C" NOT NULL,
    day date NOT NULL,
    purpose text NOT NULL,
    posts bigint NOT NULL,
    PRIMARY KEY (source, day, purpose)
);

-- The cursor and the health of each connector.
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

-- Votes added up by hour and topic.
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
    id_hashes text[] NOT NULL
);
CREATE INDEX import_additions_import_id_idx ON earful.import_additions (import_id);

-- Each imported file. Its first import dates the revision of its rows.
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

-- Hashes of what each thread has in hand, to find a record that crashes workers.
CREATE TABLE earful.in_hand (
    worker uuid NOT NULL,
    thread numeric NOT NULL,
    keys bigint[] NOT NULL,
    since timestamp with time zone NOT NULL DEFAULT now(),
    PRIMARY KEY (worker, thread)
);

-- Messages that wait for a worker, where there is no Kafka.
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
    reread_until bigint NOT NULL,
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

-- Verdicts on whole texts. An imported one has no comment_id, and applies to every comment with
-- that text and no label of its own.
CREATE TABLE earful.labels (
    source text COLLATE "C" NOT NULL,
    text_hash text COLLATE "C" NOT NULL,
    comment_id text COLLATE "C" NOT NULL,
    text text,
    aspects jsonb NOT NULL,
    labelled_at timestamp with time zone NOT NULL DEFAULT clock_timestamp(),
    PRIMARY KEY (source, text_hash, comment_id)
);

-- The files of models, in parts that are small enough to stream.
CREATE TABLE earful.model_files (
    version text NOT NULL,
    name text NOT NULL,
    part integer NOT NULL,
    data bytea NOT NULL,
    PRIMARY KEY (version, name, part)
);

-- Every model that was known. A row outlives its files.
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

-- Votes added up by day, over all topics.
CREATE TABLE earful.opinions (
    day date NOT NULL,
    positive integer NOT NULL,
    negative integer NOT NULL,
    neutral integer NOT NULL,
    comments integer NOT NULL,
    source text COLLATE "C" NOT NULL,
    subject text COLLATE "C" NOT NULL,
    PRIMARY KEY (day, source, subject)
) WITH (fillfactor=85);

-- Other texts of a comment, so that erasure reaches their labels.
CREATE TABLE earful.other_texts (
    source text COLLATE "C" NOT NULL,
    comment_id text COLLATE "C" NOT NULL,
    text_hash text COLLATE "C" NOT NULL,
    PRIMARY KEY (source, comment_id, text_hash)
);
CREATE INDEX other_texts_by_text ON earful.other_texts (source, text_hash);

-- What the model made of each labelled comment, so that taking a label back needs no model.
CREATE TABLE earful.overruled (
    source text COLLATE "C" NOT NULL,
    comment_id text COLLATE "C" NOT NULL,
    text_hash text COLLATE "C" NOT NULL,
    aspects jsonb,
    model_version text NOT NULL,
    PRIMARY KEY (source, comment_id)
);
CREATE INDEX overruled_by_text ON earful.overruled (source, text_hash);

-- What the model found. Themes are in comment_themes, so a recount never rewrites a vector.
CREATE TABLE earful.points (
    source text COLLATE "C" NOT NULL,
    comment_id text COLLATE "C" NOT NULL,
    -- Counts from 1 within the comment.
    place integer NOT NULL,
    start_char integer NOT NULL,
    end_char integer NOT NULL,
    kind text NOT NULL,
    vague boolean NOT NULL,
    leaving boolean NOT NULL,
    -- Signed bytes. Null once retention has removed the text.
    vector bytea,
    PRIMARY KEY (source, comment_id, place),
    CHECK (kind = ANY (ARRAY['complaint'::text, 'praise'::text, 'request'::text, 'question'::text, 'mixed'::text]))
);

-- Records that were set aside, each with its reason.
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

-- Each retraining run, with its data, scores and verdict.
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

-- How far the schedule of retraining has been carried out.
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

-- One row: what every process that shares the database must agree on.
CREATE TABLE earful.state (
    only_row boolean NOT NULL DEFAULT true,
    time_zone text NOT NULL DEFAULT 'UTC'::text,
    author_key bytea NOT NULL DEFAULT (uuid_send(gen_random_uuid()) || uuid_send(gen_random_uuid())),
    PRIMARY KEY (only_row),
    CHECK (only_row)
);
CREATE TRIGGER themes_time_zone AFTER UPDATE OF time_zone ON earful.state
    FOR EACH STATEMENT EXECUTE FUNCTION earful.count_themes_again();

-- The same by day alone, which takes far fewer rows.
CREATE TABLE earful.theme_days (
    day date NOT NULL,
    theme integer NOT NULL,
    comments integer NOT NULL,
    source text COLLATE "C" NOT NULL,
    PRIMARY KEY (day, theme, source)
) WITH (fillfactor=85);
CREATE INDEX theme_days_by_theme ON earful.theme_days (theme, day);

-- What users did to themes. Undoing an edit deletes its row.
CREATE TABLE earful.theme_edits (
    id integer NOT NULL GENERATED ALWAYS AS IDENTITY,
    action text NOT NULL,
    -- The theme acted on, merged into or moved to.
    theme integer,
    -- The themes merged, split off or moved from.
    others integer[] NOT NULL,
    name text,
    source text COLLATE "C",
    comment_id text COLLATE "C",
    start_char integer,
    end_char integer,
    made_at timestamp with time zone NOT NULL DEFAULT clock_timestamp(),
    PRIMARY KEY (id),
    CHECK (action = ANY (ARRAY['add'::text, 'rename'::text, 'merge'::text, 'split'::text, 'hide'::text, 'show'::text, 'move'::text]))
);
CREATE INDEX theme_edits_by_comment ON earful.theme_edits (source, comment_id);

-- The same by hour, for alerts.
CREATE TABLE earful.theme_hours (
    hour timestamp with time zone NOT NULL,
    theme integer NOT NULL,
    comments integer NOT NULL,
    source text COLLATE "C" NOT NULL,
    PRIMARY KEY (hour, theme, source)
) WITH (fillfactor=85);

-- The comments that a theme was named from, or that are among the few behind its centres.
CREATE TABLE earful.theme_origins (
    source text COLLATE "C" NOT NULL,
    comment_id text COLLATE "C" NOT NULL,
    theme integer NOT NULL,
    gave text NOT NULL,
    PRIMARY KEY (source, comment_id, theme, gave),
    CHECK (gave = ANY (ARRAY['name'::text, 'centre'::text]))
);

CREATE TABLE earful.theme_state (
    only_row boolean NOT NULL DEFAULT true,
    -- Changes whenever a point may change its theme.
    revision uuid NOT NULL DEFAULT gen_random_uuid(),
    recounting boolean NOT NULL DEFAULT false,
    problem_mean bytea,
    praise_mean bytea,
    found_at timestamp with time zone,
    -- How many comments there were at found_at.
    found_among bigint NOT NULL DEFAULT 0,
    PRIMARY KEY (only_row),
    CHECK (only_row)
);

-- Comments by theme or group, day, subject and stars.
CREATE TABLE earful.theme_totals (
    day date NOT NULL,
    theme integer NOT NULL,
    stars double precision,
    comments integer NOT NULL,
    source text COLLATE "C" NOT NULL,
    subject text COLLATE "C" NOT NULL,
    UNIQUE NULLS NOT DISTINCT (day, theme, source, subject, stars)
) WITH (fillfactor=85);

-- The columns from name on follow from the others and from theme_edits.
CREATE TABLE earful.themes (
    id integer NOT NULL GENERATED ALWAYS AS IDENTITY,
    side text NOT NULL,
    -- What most of its points are.
    kind text NOT NULL,
    found_name text,
    -- Rows of little-endian 32-bit floats.
    centres bytea,
    -- The vectors of the words that a user added it by.
    description bytea,
    -- The theme that this turned out to be part of.
    absorbed_by integer,
    -- A comment that the centres were made from is gone, so they must be made again.
    erased_from boolean NOT NULL DEFAULT false,
    -- Comments up to this time had lost their vectors before the theme was first counted.
    complete_after timestamp with time zone,
    name text NOT NULL DEFAULT ''::text,
    name_key text COLLATE "C",
    renamed boolean NOT NULL DEFAULT false,
    hidden boolean NOT NULL DEFAULT false,
    counted_as integer NOT NULL DEFAULT 0,
    PRIMARY KEY (id),
    CHECK (kind = ANY (ARRAY['complaint'::text, 'request'::text, 'praise'::text])),
    CHECK (side = ANY (ARRAY['problem'::text, 'praise'::text])),
    UNIQUE (name_key) DEFERRABLE INITIALLY DEFERRED
);

-- What was deleted or erased, so that no replay brings it back.
CREATE TABLE earful.tombstones (
    source text COLLATE "C" NOT NULL,
    kind text COLLATE "C" NOT NULL,
    key text COLLATE "C" NOT NULL,
    PRIMARY KEY (source, kind, key),
    CHECK (kind = ANY (ARRAY['comment'::text, 'author'::text, 'source'::text]))
);
CREATE TRIGGER hash_address BEFORE INSERT ON earful.tombstones
    FOR EACH ROW WHEN (strpos(new.key, '://'::text) > 0) EXECUTE FUNCTION earful.hash_tombstone();

-- The latest edits to topic_rules, so that they can be undone one by one.
CREATE TABLE earful.topic_edits (
    id integer NOT NULL GENERATED ALWAYS AS IDENTITY,
    topic text COLLATE "C" NOT NULL,
    summary text NOT NULL,
    rules_before jsonb NOT NULL,
    PRIMARY KEY (id)
);

-- Edits to topic_rules whose votes are still to be cast again. The names are all that the moved
-- topics counted under, before or after.
CREATE TABLE earful.topic_recounts (
    id integer NOT NULL GENERATED ALWAYS AS IDENTITY,
    moved text[] NOT NULL,
    names text[] NOT NULL,
    PRIMARY KEY (id)
);

-- What users did to topics. counted_as and hidden follow from the other columns, up the chain of
-- parents.
CREATE TABLE earful.topic_rules (
    topic text COLLATE "C" NOT NULL,
    parent text COLLATE "C",
    ignored boolean NOT NULL,
    counted_as text COLLATE "C" NOT NULL,
    hidden boolean NOT NULL,
    PRIMARY KEY (topic)
);

-- Comments added up by day, model and stars.
CREATE TABLE earful.volume (
    day date NOT NULL,
    source text COLLATE "C" NOT NULL,
    subject text COLLATE "C" NOT NULL,
    model_version text COLLATE "C" NOT NULL,
    stars double precision,
    comments integer NOT NULL,
    not_scored integer NOT NULL,
    rating_sum numeric NOT NULL,
    -- Ratings given. The answers in one row of a survey share one.
    rated integer NOT NULL,
    UNIQUE NULLS NOT DISTINCT (day, source, subject, model_version, stars)
) WITH (fillfactor=85);

-- A row for each comment and topic, after merges. Each polarity is 1 or 0, and all are 0 for an
-- ignored topic. Triggers keep it in step with aspects.
CREATE TABLE earful.votes (
    created_at timestamp with time zone NOT NULL,
    day date NOT NULL,
    positive smallint NOT NULL,
    negative smallint NOT NULL,
    neutral smallint NOT NULL,
    -- 1 in one row of each comment, so that comments add up too.
    comments smallint NOT NULL,
    -- A copy, like tag_hashes, so that a filter needs no join.
    stars double precision,
    tag_hashes bigint[],
    topic text COLLATE "C" NOT NULL,
    source text COLLATE "C" NOT NULL,
    subject text COLLATE "C" NOT NULL,
    comment_id text COLLATE "C" NOT NULL
);
CREATE INDEX votes_by_time ON earful.votes (created_at, source, comment_id);
CREATE TRIGGER count_delete AFTER DELETE ON earful.votes REFERENCING OLD TABLE AS changed
    FOR EACH STATEMENT EXECUTE FUNCTION earful.count_votes('-1');
CREATE TRIGGER count_insert AFTER INSERT ON earful.votes REFERENCING NEW TABLE AS changed
    FOR EACH STATEMENT EXECUTE FUNCTION earful.count_votes('1');

-- When each source was first and last heard from, for alerts.
CREATE TABLE earful.watched (
    source text COLLATE "C" NOT NULL,
    since timestamp with time zone NOT NULL,
    newest timestamp with time zone NOT NULL,
    heard_at timestamp with time zone NOT NULL,
    PRIMARY KEY (source)
);

-- Words or a theme for which one live comment raises an alert.
CREATE TABLE earful.watches (
    id integer NOT NULL GENERATED ALWAYS AS IDENTITY,
    words text,
    theme integer,
    PRIMARY KEY (id),
    CHECK (num_nonnulls(words, theme) = 1),
    UNIQUE (theme),
    UNIQUE (words)
);

-- The heartbeat of each worker.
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

ALTER TABLE earful.alert_comments ADD FOREIGN KEY (alert) REFERENCES earful.alerts(id) ON DELETE CASCADE;
ALTER TABLE earful.alerts ADD FOREIGN KEY (watch) REFERENCES earful.watches(id) ON DELETE CASCADE;
ALTER TABLE earful.deliveries ADD FOREIGN KEY (alert) REFERENCES earful.alerts(id) ON DELETE CASCADE;
ALTER TABLE earful.model_files ADD FOREIGN KEY (version) REFERENCES earful.models(version);
ALTER TABLE earful.theme_origins ADD FOREIGN KEY (theme) REFERENCES earful.themes(id) ON DELETE CASCADE;
ALTER TABLE earful.themes ADD FOREIGN KEY (absorbed_by) REFERENCES earful.themes(id) ON DELETE CASCADE;
ALTER TABLE earful.watches ADD FOREIGN KEY (theme) REFERENCES earful.themes(id) ON DELETE CASCADE;

CREATE VIEW earful.themed_points AS
 SELECT comment_themes.source, comment_themes.comment_id, comment_themes.subject,
    comment_themes.created_at, comment_themes.stars, comment_themes.tag_hashes, points.place,
    points.start_char, points.end_char, points.kind, points.vague, points.leaving, points.vector,
    themes.counted_as AS theme
   FROM earful.comment_themes
     JOIN earful.points USING (source, comment_id)
     LEFT JOIN earful.themes ON themes.id = comment_themes.assigned[points.place];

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

-- Comments counted by source, subject, topic and hour: once for each topic and polarity.
CREATE VIEW reporting.hourly AS
 SELECT hourly.source, NULLIF(hourly.subject, ''::text) AS subject, hourly.topic, hourly.hour,
    hourly.positive, hourly.negative, hourly.neutral,
    hourly.positive + hourly.negative + hourly.neutral AS mentions,
    (hourly.positive - hourly.negative)::double precision / (hourly.positive + hourly.negative + hourly.neutral)::double precision AS net
   FROM earful.hourly;

-- Comments counted by source, subject, topic and day: once for each topic and polarity.
CREATE VIEW reporting.daily AS
 SELECT daily.source, NULLIF(daily.subject, ''::text) AS subject, daily.topic, daily.day,
    daily.positive, daily.negative, daily.neutral,
    daily.positive + daily.negative + daily.neutral AS mentions,
    (daily.positive - daily.negative)::double precision / (daily.positive + daily.negative + daily.neutral)::double precision AS net
   FROM earful.daily;

-- One row per point: a span of a comment in which the writer says one thing.
CREATE VIEW reporting.points AS
 SELECT points.source, points.comment_id, points.subject, points.created_at, points.start_char,
    points.end_char,
    NULLIF(substr(comments.text, points.start_char + 1, points.end_char - points.start_char), ''::text) AS quote,
    points.kind, themes.name AS theme, points.vague, points.leaving, comments.model_version,
    themes.id AS theme_id
   FROM earful.themed_points points
     LEFT JOIN earful.comments ON comments.source = points.source AND comments.id = points.comment_id
     LEFT JOIN earful.themes ON themes.id = points.theme AND NOT themes.hidden;

-- Comments counted by source, subject, theme and day. Hidden themes are left out.
CREATE VIEW reporting.themes_daily AS
 SELECT theme_totals.source, NULLIF(theme_totals.subject, ''::text) AS subject, themes.name AS theme,
    themes.side, theme_totals.day, sum(theme_totals.comments)::integer AS comments,
    themes.id AS theme_id, themes.kind
   FROM earful.theme_totals
     JOIN earful.themes ON themes.id = theme_totals.theme
  WHERE NOT themes.hidden
  GROUP BY theme_totals.source, theme_totals.subject, themes.id, theme_totals.day;
