"""What a process counts for Prometheus."""

from prometheus_client import Counter, Histogram

SECONDS = (0.025, 0.1, 0.25, 0.5, 1, 2.5, 10, 60, 600, 3600)

PUBLISHED = Counter("earful_published_records", "Comments and deletions sent to the broker.")
PROCESSED = Counter("earful_processed_records", "Comments and deletions made durable.")
REJECTED = Counter("earful_rejected_records", "Records set aside.")
MISSED = Counter("earful_reread_messages", "Messages that the audit found unstored, and stored.")
BATCH = Histogram("earful_batch_seconds", "Time to score and store a batch.", buckets=SECONDS)
LATENCY = Histogram(
    "earful_latency_seconds",
    "Time from publishing to storing, for the oldest message of each batch.",
    buckets=SECONDS,
)
