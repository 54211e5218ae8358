"""What has been stored from Kafka, what Kafka lost, and what workers have in hand."""

from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    op.execute("""
        CREATE TABLE earful.kafka_receipts (
            id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
            topic text NOT NULL,
            partition integer NOT NULL,
            offsets bigint[] NOT NULL,
            fingerprints bigint[] NOT NULL
        );

        CREATE TABLE earful.kafka_positions (
            topic text,
            partition integer,
            topic_id text,
            checked bigint NOT NULL,
            checkpoints jsonb NOT NULL,
            seen_end bigint NOT NULL,
            cut_at bigint,
            rewinds integer NOT NULL,
            reread_until bigint NOT NULL,
            PRIMARY KEY (topic, partition)
        );

        CREATE TABLE earful.kafka_losses (
            id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
            noticed_at timestamptz NOT NULL DEFAULT now(),
            topic text NOT NULL,
            partition integer NOT NULL,
            cause text NOT NULL CHECK (cause IN ('expired', 'cut', 'recreated')),
            messages bigint NOT NULL
        );

        CREATE UNLOGGED TABLE earful.in_hand (
            worker uuid,
            thread numeric,
            keys bigint[] NOT NULL,
            since timestamptz NOT NULL DEFAULT now(),
            PRIMARY KEY (worker, thread)
        );
        COMMENT ON TABLE earful.in_hand IS
            'Hashes of what each thread has in hand, to find a record that crashes workers.';
    """)
