"""The burst rule on simulated months: how often it is wrong, and how soon it is right."""

import numpy as np

from earful.insights.alerts import bursts
from earful.insights.alerts.bursts import HISTORY_DAYS, LEAST_COUNT, RAISE, WINDOWS
from earful.insights.chance import Array

DAY, MONTH, TOPICS = 1440, 30, 200
VARIANCE = 1.5
# Complaints an hour, on average.
RATES = {
    "a long tail": 100 / np.arange(1, TOPICS + 1),
    "0.1 to 30 an hour": np.geomspace(0.1, 30, TOPICS),
    "all at 10 an hour": np.full(TOPICS, 10.0),
}


def rhythm(days: int, weekday: int) -> Array:
    """The busiest hour has three times the quietest, and a weekend 70% of a weekday."""
    minutes = np.arange(days * DAY)
    daily = 1 + 0.5 * np.sin(2 * np.pi * (minutes / DAY - 0.375))
    weekly = np.where((minutes // DAY + weekday) % 7 >= 5, 0.7, 1.0)
    return daily * weekly / (6.4 / 7)


def draw(random: np.random.Generator, means: Array) -> Array:
    """A negative binomial, so sums over any span also vary by VARIANCE times their mean."""
    return random.negative_binomial(means / (VARIANCE - 1), 1 / VARIANCE)


def running(counts: Array) -> Array:
    return np.pad(counts.cumsum(-1), ((0, 0), (1, 0)))


def by_hours(totals: Array, topic: Array, minute: Array) -> Array:
    """A running total as the database knows it, which keeps the past by the hour."""
    hour, part = np.divmod(minute.clip(0), 60)
    low = totals[topic, 60 * hour]
    return low + (totals[topic, 60 * hour + 60] - low) * part / 60


def raised(totals: Array, daily: Array, topics: Array, minutes: Array, hours: int) -> Array:
    """Whether the rule fires for these topics at these minutes, all of one day."""
    today = int(minutes[0] - 1) // DAY
    history = np.full(HISTORY_DAYS + 2, np.nan)
    known = daily[1:today][::-1][: len(history)]
    history[: len(known)] = known
    days = bursts.day_levels(history)
    fired = np.zeros(len(minutes), bool)
    backs = np.array([DAY * back - 60 * aside for back, aside in bursts.samples(hours)])
    # Within one clock hour, every sample starts and ends on the same days.
    for hour in np.unique((minutes - 1) // 60):
        ends = today - (60 * hour - backs[:, None] - [60 * hours, 0]) // DAY
        if (levels := bursts.span_levels(days, ends)) is None:
            continue
        chosen = (minutes - 1) // 60 == hour
        topic, minute = topics[chosen, None], minutes[chosen, None]
        highs = minute - backs[1:]
        past = by_hours(totals, topic, highs) - by_hours(totals, topic, highs - 60 * hours)
        count = (totals[topic, minute] - totals[topic, minute - 60 * hours])[:, 0]
        fired[chosen] = bursts.reaches(RAISE[hours], count, *bursts.usual(past, levels, hours))
    return fired


def incidents(topics: Array, minutes: Array) -> int:
    """Among the times that a rule fired. None ends within an hour of when it was last seen."""
    return int((np.diff(np.sort(topics * 10**7 + minutes), prepend=-DAY) > 60).sum())


def false_alerts(seed: int, rates: Array, history: int = HISTORY_DAYS) -> int:
    random = np.random.default_rng(seed)
    means = rates[:, None] / 60 * rhythm(history + MONTH, seed)
    counts = draw(random, means)
    totals, expected = running(counts), running(means)
    daily = counts.sum(0).reshape(-1, DAY).sum(1)
    fired = []
    for day in range(max(history, 1), history + MONTH):
        minutes = day * DAY + 1 + np.arange(DAY)
        for hours in WINDOWS:
            count, mean = (a[:, minutes] - a[:, minutes - 60 * hours] for a in (totals, expected))
            # Only to save time: a count this near its true mean is far below the rule's level.
            topics, at = np.nonzero((count >= LEAST_COUNT) & (count > mean + 2 * np.sqrt(mean)))
            if len(at):
                hits = raised(totals, daily, topics, minutes[at], hours)
                fired += zip(topics[hits], minutes[at][hits], strict=True)
    return incidents(*np.array(fired, int).reshape(-1, 2).T)


def delays(seed: int, trials: int, exactly: bool, history: int = HISTORY_DAYS) -> Array:
    """Minutes from the start of a fivefold rise, at any time of the week, to the alert.

    The topic has 10 complaints an hour: `exactly` when the rise starts, or else on average.
    """
    random, found = np.random.default_rng(seed), []
    for _ in range(trials):
        pace = rhythm(history + 2, random.integers(7))
        start = history * DAY + random.integers(DAY)
        means = 10 / 60 * pace / (pace[start] if exactly else 1)
        means[start:] *= 5
        counts = draw(random, means)
        others = draw(random, RATES["a long tail"].sum() / 60 * pace.reshape(-1, DAY).sum(1))
        daily, totals = counts.reshape(-1, DAY).sum(1) + others, running(counts[None])
        minutes = start + 1 + np.arange(120)
        days = np.split(minutes, np.flatnonzero(np.diff((minutes - 1) // DAY)) + 1)
        hits = np.concatenate([raised(totals, daily, 0 * day, day, WINDOWS[0]) for day in days])
        found.append(hits.argmax() + 1 if hits.any() else np.inf)
    return np.array(found)
