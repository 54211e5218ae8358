import click
import tzlocal

from earful.config import FILE
from earful.errors import EarfulError

TEMPLATE = """\
# Settings for earful. A variable such as EARFUL_TIME_ZONE overrides the key of that name.

# Days, and times that state no zone, go by this.
time_zone = "{zone}"

# Where the embedded database lives.
# home = "earful-data"

# Your own PostgreSQL, instead of the embedded one. Put a password in EARFUL_DATABASE_URL.
# database_url = "postgresql://earful@localhost/earful"

# A model folder to make live, instead of the bundled model, and where it runs: auto, cpu or cuda.
# model = "models/mine"
# device = "auto"

# When to retrain on corrections: a cron expression, or "off". It waits for this many new labels.
# retrain_schedule = "0 3 * * *"
# retrain_labels = 50

# Kafka, instead of the inbox, for workers on many machines.
# kafka_servers = "localhost:9092"

# web_port = 8470

# Blank the text of comments older than this, and keep their counts.
# keep_text_days = 365

# Send a one-page brief on each week, on the Monday after it. This is an Apprise URL.
# weekly_brief = "mailtos://user:password@example.com"

# Send alerts, as well as showing them on the dashboard. These are Apprise URLs.
# [alerts]
# notify = ["slack://TOKEN_A/TOKEN_B/TOKEN_C"]

# A live feed. Try it with `earful sources test bluesky`.
# The other connectors are mastodon, x, app_store, google_play, steam and rss.
# [sources.bluesky]
# connector = "bluesky"
# keywords = ["some brand"]

# A source is read in the general domain unless it names another.
# [sources.my-restaurant]
# domain = "rest14"
"""


@click.command("init")
def command() -> None:
    """Write a commented earful.toml in this folder."""
    if FILE.exists():
        raise EarfulError(f"{FILE} exists already.")
    zone = (tzlocal.get_localzone_name() or "").replace("Etc/UTC", "UTC")
    FILE.write_text(TEMPLATE.format(zone=zone if "/" in zone else "UTC"), encoding="utf-8")
    click.echo(f"Wrote {FILE}.")
