"""Models, their activations, and retraining's runs and schedule."""

from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.execute("""
        CREATE TABLE earful.models (
            version text PRIMARY KEY,
            origin text NOT NULL CHECK (origin IN ('bundled', 'imported', 'retrained')),
            -- The model that a retrained one started from.
            base text,
            checksum text NOT NULL,
            size bigint NOT NULL,
            added_at timestamptz NOT NULL DEFAULT clock_timestamp(),
            -- Whether its files are here. The row outlives them, for the history.
            stored boolean NOT NULL DEFAULT false,
            -- Whether it is the one that the `model` setting last named.
            named boolean NOT NULL DEFAULT false
        );

        -- In parts, so that neither a client nor pg_dump holds a whole file in memory.
        CREATE TABLE earful.model_files (
            version text NOT NULL REFERENCES earful.models,
            name text NOT NULL,
            part integer NOT NULL,
            data bytea NOT NULL,
            PRIMARY KEY (version, name, part)
        );
        ALTER TABLE earful.model_files ALTER data SET STORAGE EXTERNAL;

        -- A row for each change of model. Before the first, the bundled model is live.
        CREATE TABLE earful.activations (
            at timestamptz NOT NULL DEFAULT clock_timestamp(),
            version text NOT NULL,
            cause text NOT NULL DEFAULT 'command'
                CHECK (cause IN ('command', 'retraining', 'rollback', 'setting', 'upgrade')),
            number integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY
        );

        CREATE TABLE earful.runs (
            number integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
            scheduled boolean NOT NULL,
            machine text NOT NULL,
            started_at timestamptz NOT NULL DEFAULT clock_timestamp(),
            finished_at timestamptz,
            verdict text NOT NULL DEFAULT 'running' CHECK (verdict IN (
                'running', 'promoted', 'refused', 'too few labels', 'failed', 'interrupted'
            )),
            reason text NOT NULL DEFAULT '',
            live text,
            base text,
            candidate text,
            data jsonb,
            scores jsonb NOT NULL DEFAULT '[]'
        );

        CREATE TABLE earful.schedule (
            only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
            -- Every time of the cron expression up to this one has been dealt with.
            done_until timestamptz NOT NULL DEFAULT now(),
            -- The rest is what a scheduler last said of itself.
            seen_at timestamptz NOT NULL DEFAULT now(),
            next_at timestamptz,
            least_new_labels integer NOT NULL DEFAULT 0,
            problem text
        );

        -- Why a worker does not score with the live model.
        ALTER TABLE earful.workers ADD problem text;
    """)
