"""Cron expressions, as cron reads them. APScheduler differs, for example in numbering weekdays."""

from datetime import datetime, tzinfo

from cronsim import CronSim, CronSimError

OFF = "off"
NICKNAMES = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
}


def next_time(expression: str, after: datetime, zone: tzinfo) -> datetime:
    """Raises ValueError if the expression is not valid."""
    fields = NICKNAMES.get(expression, expression)
    if len(fields.split()) != 5:
        raise ValueError("it needs five fields")
    try:
        # In an hour that comes twice, the next by the clock may have passed already.
        times = CronSim(fields, after.astimezone(zone))
        return next(time for time in times if time.timestamp() > after.timestamp())
    except (CronSimError, StopIteration) as error:
        raise ValueError(str(error).lower() or "that time never comes") from None
