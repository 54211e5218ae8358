"""Points, themes, users' edits to them, and their totals and views."""

from alembic import op

revision = "0011"
down_revision = "0010"

TABLES = """
CREATE TABLE earful.points (
    source text COLLATE "C" NOT NULL,
    comment_id text COLLATE "C" NOT NULL,
    place integer NOT NULL,
    start_char integer NOT NULL,
    end_char integer NOT NULL,
    kind text NOT NULL CHECK (kind IN ('complaint', 'praise', 'request', 'question', 'mixed')),
    vague boolean NOT NULL,
    leaving boolean NOT NULL,
    vector bytea,
    PRIMARY KEY (source, comment_id, place)
);
COMMENT ON TABLE earful.points IS
    'What the model found. Themes are in comment_themes, so a recount never rewrites a vector.';
COMMENT ON COLUMN earful.points.place IS 'Counts from 1 within the comment.';
COMMENT ON COLUMN earful.points.vector IS 'Signed bytes. Null once retention has removed the text.';

CREATE TABLE earful.comment_themes (
    created_at timestamptz NOT NULL,
    stars double precision,
    rating double precision,
    day date NOT NULL,
    source text COLLATE "C" NOT NULL,
    comment_id text COLLATE "C" NOT NULL,
    counted integer[] NOT NULL,
    tag_hashes bigint[],
    subject text COLLATE "C",
    survey_row text COLLATE "C",
    assigned integer[] NOT NULL,
    PRIMARY KEY (source, comment_id)
) WITH (fillfactor = 90);
CREATE INDEX comment_themes_by_time ON earful.comment_themes (created_at, source, comment_id);
COMMENT ON TABLE earful.comment_themes IS
    'A narrow row for each comment that was read for points, with copies of what filters need.';
COMMENT ON COLUMN earful.comment_themes.counted IS
    'What the comment counts for, once each: themes after merges, and groups (0 and below).';
COMMENT ON COLUMN earful.comment_themes.assigned IS
    'The theme of each point, by its place and before merges, or null.';

CREATE TABLE earful.theme_totals (
    day date NOT NULL,
    theme integer NOT NULL,
    stars double precision,
    comments integer NOT NULL,
    source text COLLATE "C" NOT NULL,
    subject text COLLATE "C" NOT NULL,
    UNIQUE NULLS NOT DISTINCT (day, theme, source, subject, stars)
) WITH (fillfactor = 85);
COMMENT ON TABLE earful.theme_totals IS 'Comments by theme or group, day, subject and stars.';

CREATE TABLE earful.theme_days (
    day date NOT NULL,
    theme integer NOT NULL,
    comments integer NOT NULL,
    source text COLLATE "C" NOT NULL,
    PRIMARY KEY (day, theme, source)
) WITH (fillfactor = 85);
CREATE INDEX theme_days_by_theme ON earful.theme_days (theme, day);
COMMENT ON TABLE earful.theme_days IS 'The same by day alone, which takes far fewer rows.';

CREATE TABLE earful.theme_hours (
    hour timestamptz NOT NULL,
    theme integer NOT NULL,
    comments integer NOT NULL,
    source text COLLATE "C" NOT NULL,
    PRIMARY KEY (hour, theme, source)
) WITH (fillfactor = 85);
COMMENT ON TABLE earful.theme_hours IS 'The same by hour, for alerts.';

CREATE TABLE earful.themes (
    id integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    side text NOT NULL CHECK (side IN ('problem', 'praise')),
    kind text NOT NULL CHECK (kind IN ('complaint', 'request', 'praise')),
    found_name text,
    centres bytea,
    description bytea,
    absorbed_by integer REFERENCES earful.themes ON DELETE CASCADE,
    erased_from boolean NOT NULL DEFAULT false,
    complete_after timestamptz,
    name text NOT NULL DEFAULT '',
    name_key text COLLATE "C" UNIQUE DEFERRABLE INITIALLY DEFERRED,
    renamed boolean NOT NULL DEFAULT false,
    hidden boolean NOT NULL DEFAULT false,
    counted_as integer NOT NULL DEFAULT 0
);
COMMENT ON TABLE earful.themes IS
    'The columns from name on follow from the others and from theme_edits.';
COMMENT ON COLUMN earful.themes.kind IS 'What most of its points are.';
COMMENT ON COLUMN earful.themes.centres IS 'Rows of little-endian 32-bit floats.';
COMMENT ON COLUMN earful.themes.description IS 'The vectors of the words that a user added it by.';
COMMENT ON COLUMN earful.themes.absorbed_by IS 'The theme that this turned out to be part of.';
COMMENT ON COLUMN earful.themes.erased_from IS
    'A comment that the centres were made from is gone, so they must be made again.';
COMMENT ON COLUMN earful.themes.complete_after IS
    'Comments up to this time had lost their vectors before the theme was first counted.';

CREATE TABLE earful.theme_origins (
    source text COLLATE "C" NOT NULL,
    comment_id text COLLATE "C" NOT NULL,
    theme integer NOT NULL REFERENCES earful.themes ON DELETE CASCADE,
    gave text NOT NULL CHECK (gave IN ('name', 'centre')),
    PRIMARY KEY (source, comment_id, theme, gave)
);
COMMENT ON TABLE earful.theme_origins IS
    'The comments that a theme was named from, or that are among the few behind its centres.';

CREATE TABLE earful.theme_edits (
    id integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    action text NOT NULL
        CHECK (action IN ('add', 'rename', 'merge', 'split', 'hide', 'show', 'move')),
    theme integer,
    others integer[] NOT NULL,
    name text,
    source text COLLATE "C",
    comment_id text COLLATE "C",
    start_char integer,
    end_char integer,
    made_at timestamptz NOT NULL DEFAULT clock_timestamp()
);
CREATE INDEX theme_edits_by_comment ON earful.theme_edits (source, comment_id);
COMMENT ON TABLE earful.theme_edits IS 'What users did to themes. Undoing an edit deletes its row.';
COMMENT ON COLUMN earful.theme_edits.theme IS 'The theme acted on, merged into or moved to.';
COMMENT ON COLUMN earful.theme_edits.others IS 'The themes merged, split off or moved from.';

CREATE TABLE earful.theme_state (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    revision uuid NOT NULL DEFAULT gen_random_uuid(),
    recounting boolean NOT NULL DEFAULT false,
    problem_mean bytea,
    praise_mean bytea,
    found_at timestamptz,
    found_among bigint NOT NULL DEFAULT 0
);
COMMENT ON COLUMN earful.theme_state.revision IS 'Changes whenever a point may change its theme.';
COMMENT ON COLUMN earful.theme_state.found_among IS 'How many comments there were at found_at.';
"""

# `changes` holds rows of earful.comment_themes, each with a sign. Only the net change is written.
COUNT = """
    WITH net AS MATERIALIZED (
        SELECT hour, day, theme, source, subject, stars, sum(sign) AS comments FROM (
            SELECT date_trunc('hour', created_at, zone) AS hour, day, unnest(counted) AS theme,
                source, coalesce(subject, '') AS subject, stars, sign
            FROM ({changes}) AS changes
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
"""
ADDED, REMOVED = "SELECT *, 1 AS sign FROM added", "SELECT *, -1 AS sign FROM removed"
# A session keeps its plans, so one made while a table was small must still use the indexes.
TRIGGER = """RETURNS trigger LANGUAGE plpgsql
SET enable_seqscan = off SET enable_hashjoin = off SET enable_mergejoin = off SET jit = off AS $$"""
COUNTING = """DECLARE
    zone text := (SELECT time_zone FROM earful.state);
    empty_totals tid[];
    empty_days tid[];
    empty_hours tid[];"""
COPIES = "created_at, day, stars, rating, tag_hashes, subject, survey_row"

FUNCTIONS = f"""
CREATE FUNCTION earful.count_themes() {TRIGGER}
{COUNTING}
BEGIN
    IF TG_OP = 'INSERT' THEN {COUNT.format(changes=ADDED)};
    ELSIF TG_OP = 'DELETE' THEN {COUNT.format(changes=REMOVED)};
    ELSE {COUNT.format(changes=f"{ADDED} UNION ALL {REMOVED}")};
    END IF;
    DELETE FROM earful.theme_totals WHERE ctid = ANY(empty_totals);
    DELETE FROM earful.theme_days WHERE ctid = ANY(empty_days);
    DELETE FROM earful.theme_hours WHERE ctid = ANY(empty_hours);
    RETURN NULL;
END $$;

CREATE FUNCTION earful.count_themes_again() RETURNS trigger LANGUAGE plpgsql AS $$
{COUNTING}
BEGIN
    LOCK earful.comment_themes IN EXCLUSIVE MODE;
    UPDATE earful.comment_themes SET day = date(created_at AT TIME ZONE zone)
    WHERE day <> date(created_at AT TIME ZONE zone);
    DELETE FROM earful.theme_totals;
    DELETE FROM earful.theme_days;
    DELETE FROM earful.theme_hours;
    {COUNT.format(changes="SELECT *, 1 AS sign FROM earful.comment_themes")};
    RETURN NULL;
END $$;

CREATE FUNCTION earful.follow_comments() {TRIGGER}
DECLARE
    zone text := (SELECT time_zone FROM earful.state);
BEGIN
    UPDATE earful.comment_themes AS own SET ({COPIES}) = (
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

CREATE FUNCTION earful.forget_points() {TRIGGER}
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

CREATE TRIGGER count_insert AFTER INSERT ON earful.comment_themes REFERENCING NEW TABLE AS added
    FOR EACH STATEMENT EXECUTE FUNCTION earful.count_themes();
CREATE TRIGGER count_update AFTER UPDATE ON earful.comment_themes
    REFERENCING NEW TABLE AS added OLD TABLE AS removed
    FOR EACH STATEMENT EXECUTE FUNCTION earful.count_themes();
CREATE TRIGGER count_delete AFTER DELETE ON earful.comment_themes REFERENCING OLD TABLE AS removed
    FOR EACH STATEMENT EXECUTE FUNCTION earful.count_themes();
CREATE TRIGGER points_update AFTER UPDATE ON earful.comments
    REFERENCING NEW TABLE AS added OLD TABLE AS removed
    FOR EACH STATEMENT EXECUTE FUNCTION earful.follow_comments();
CREATE TRIGGER points_delete AFTER DELETE ON earful.comments REFERENCING OLD TABLE AS removed
    FOR EACH STATEMENT EXECUTE FUNCTION earful.forget_points();
CREATE TRIGGER themes_time_zone AFTER UPDATE OF time_zone ON earful.state
    FOR EACH STATEMENT EXECUTE FUNCTION earful.count_themes_again();
"""

VIEWS = """
CREATE VIEW earful.themed_points AS
SELECT source, comment_id, subject, created_at, stars, tag_hashes, place, start_char, end_char,
    points.kind, vague, leaving, vector, counted_as AS theme
FROM earful.comment_themes JOIN earful.points USING (source, comment_id)
LEFT JOIN earful.themes ON id = assigned[place];

CREATE VIEW reporting.points AS
SELECT points.source, comment_id, points.subject, points.created_at, start_char, end_char,
    nullif(substr(text, start_char + 1, end_char - start_char), '') AS quote, points.kind,
    name AS theme, vague, leaving, model_version, themes.id AS theme_id
FROM earful.themed_points AS points
LEFT JOIN earful.comments ON (comments.source, comments.id) = (points.source, comment_id)
LEFT JOIN earful.themes ON themes.id = theme AND NOT hidden;

CREATE VIEW reporting.themes_daily AS
SELECT source, nullif(subject, '') AS subject, name AS theme, side, day,
    sum(comments)::integer AS comments, id AS theme_id, kind
FROM earful.theme_totals JOIN earful.themes ON id = theme WHERE NOT hidden
GROUP BY source, theme_totals.subject, id, day;
"""

SHARED = {
    "source": "The feed or import that the comment came from.",
    "subject": "The product, brand or place that the comment is about. Null if not given.",
    "theme_id": "The number of the theme, which stays the same when its name changes.",
}
ABOUT = {
    "points": (
        "One row per point: a span of a comment in which the writer says one thing.",
        {
            "comment_id": "With source, joins to reporting.comments (source, id).",
            "created_at": "When the comment was written or, if that is unknown, first seen.",
            "start_char": "Where the point starts, in code points from 0. substr() counts from 1.",
            "end_char": "Where the point ends, exclusive.",
            "quote": "The words of the point. Null once retention has removed the text.",
            "kind": "complaint, praise, request, question or mixed.",
            "theme": "The name of its theme, after merges. Null if it has none, or a hidden one.",
            "vague": "True for a verdict that gives no reason. Such a point has no theme.",
            "leaving": "True if the writer has left or threatens to. Such a point has no theme.",
            "model_version": "The model that was live when the comment was read.",
        },
    ),
    "themes_daily": (
        "Comments counted by source, subject, theme and day. Hidden themes are left out.",
        {
            "theme": "The name of the theme, after merges.",
            "side": "praise, or problem for all other kinds of point.",
            "day": "The day in the configured time zone.",
            "comments": "Comments with at least one point in the theme. Each counts once.",
            "kind": "complaint, request or praise: what most of its points were when last counted.",
        },
    ),
}


def upgrade() -> None:
    run = op.get_bind().exec_driver_sql
    run(TABLES + FUNCTIONS + VIEWS)
    for view, (about, columns) in ABOUT.items():
        run(f"COMMENT ON VIEW reporting.{view} IS %s", (about,))
        for column, meaning in (SHARED | columns).items():
            run(f"COMMENT ON COLUMN reporting.{view}.{column} IS %s", (meaning,))
