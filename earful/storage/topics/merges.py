"""Merged, renamed and ignored topics. Aspects keep their own topic, so no rule loses anything."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from msgspec import Struct
from sqlalchemy import Connection, func, select, text

from earful.errors import EarfulError
from earful.storage.topics.folding import LONGEST_TOPIC, fold
from earful.storage.write.locks import lock_all_sources
from earful.storage.write.plan import execute
from earful.types import storable


class TopicRule(Struct):
    topic: str
    # The topics counted under this one, other than itself.
    includes: list[str]
    ignored: bool


class Rules:
    """A forest: a merge hangs one topic under another, with all that hangs under it."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        rows = connection.execute(text("SELECT topic, parent, ignored FROM earful.topic_rules"))
        self._parents: dict[str, str] = {}
        self._ignored: set[str] = set()
        for topic, parent, ignored in rows:
            if parent:
                self._parents[topic] = parent
            if ignored:
                self._ignored.add(topic)

    def _named(self) -> set[str]:
        return {*self._parents, *self._parents.values(), *self._ignored}

    def _chain(self, topic: str) -> list[str]:
        chain = [topic]
        while chain[-1] in self._parents:
            chain.append(self._parents[chain[-1]])
        return chain

    def counted_as(self, topic: str) -> str:
        return self._chain(topic)[-1]

    def is_ignored(self, topic: str) -> bool:
        return self.counted_as(topic) in self._ignored

    def exists(self, name: str) -> bool:
        known = text("SELECT true FROM earful.aspects WHERE topic = :name LIMIT 1")
        return name in self._named() or bool(self._connection.scalar(known, {"name": name}))

    def find(self, typed: str) -> str:
        """The topic of that very name if there is one, or else the name folded."""
        typed = storable(typed)
        return typed if self.exists(typed) else fold(typed)

    def shown(self, typed: str) -> str:
        return self.counted_as(self.find(typed))

    def _existing(self, typed: str) -> str:
        if not self.exists(topic := self.find(typed)):
            raise EarfulError(f"No topic is named {typed!r}. `earful report` lists them.")
        return topic

    def members(self, typed: str) -> list[str]:
        """The stored topics that are counted together with this one. None, if it is ignored."""
        name = self.shown(typed)
        return [] if name in self._ignored else self.under(name)

    def under(self, name: str) -> list[str]:
        return [name, *(topic for topic in self._parents if self.counted_as(topic) == name)]

    def listed(self) -> list[TopicRule]:
        rules = {
            name: TopicRule(name, [], name in self._ignored)
            for name in sorted(self._named() - self._parents.keys())
        }
        for topic in sorted(self._parents):
            rules[self.counted_as(topic)].includes.append(topic)
        return list(rules.values())

    def merge(self, typed: Iterable[str], into: str) -> str:
        """Returns the topic that they now count under."""
        target = self.find(_name(into))
        for topic in [self._existing(name) for name in typed]:
            self._hang(topic, target)
        return self.counted_as(target)

    def _hang(self, topic: str, target: str) -> None:
        if topic == target:
            return
        if topic in self._chain(target):  # the two change places, or there would be a loop
            del self._parents[target]
            if topic in self._parents:
                self._parents[target] = self._parents[topic]
        self._parents[topic] = target

    def rename(self, typed: str, to: str) -> str:
        """The new name is shown as typed, and also takes in mentions of its own words."""
        old, new = self.counted_as(self._existing(typed)), _name(to)
        for name in (new, fold(new)):
            if self.exists(name) and self.counted_as(name) != old:
                raise EarfulError(
                    f"There is a topic named {name!r} already. Merge into it instead."
                )
        if old in self._ignored:
            self._ignored = self._ignored - {old} | {new}
        self._hang(old, new)
        if fold(new) != new:
            self._parents.setdefault(fold(new), new)
        return new

    def split(self, typed: str) -> list[str]:
        """Takes a topic out of its merge, or undoes the merges into it. Returns those set free."""
        topic = self._existing(typed)
        if fold(self._parents.get(topic, "")) == topic:  # a new name, typed in another case
            topic = self._parents[topic]
        under = sorted(name for name, parent in self._parents.items() if parent == topic)
        freed = [topic] if topic in self._parents else under
        if not freed:
            raise EarfulError(f"{topic!r} is not merged with anything.")
        for name in freed:
            del self._parents[name]
        return freed

    def ignore(self, typed: Iterable[str], ignored: bool = True) -> list[str]:
        names = {self.counted_as(self._existing(name)) for name in typed}
        self._ignored = self._ignored | names if ignored else self._ignored - names
        return sorted(names)

    def save(self) -> None:
        """Stores the rules, and counts the comments on the topics that they move again."""
        stored = Rules(self._connection)
        moved = [
            topic
            for topic in self._named() | stored._named()
            if self.counted_as(topic) != stored.counted_as(topic)
            or self.is_ignored(topic) != stored.is_ignored(topic)
        ]
        rows = [
            {
                "topic": topic,
                "parent": self._parents.get(topic),
                "ignored": topic in self._ignored,
                "counted_as": self.counted_as(topic),
                "hidden": self.is_ignored(topic),
            }
            for topic in self._named()
        ]
        statement = """
            DELETE FROM earful.topic_rules;
            INSERT INTO earful.topic_rules
            SELECT * FROM json_populate_recordset(NULL::earful.topic_rules, :rows);
            ANALYZE earful.topic_rules
        """
        execute(self._connection, statement, rows)
        if moved:
            names = {rules.counted_as(topic) for topic in moved for rules in (self, stored)}
            self._connection.execute(select(func.earful.recount_topics(moved, list(names))))


def _name(typed: str) -> str:
    name = " ".join(storable(typed).split())
    if not 0 < len(name) <= LONGEST_TOPIC:
        raise EarfulError(f"A topic's name has 1 to {LONGEST_TOPIC} characters.")
    return name


@contextmanager
def changing_rules(connection: Connection) -> Iterator[Rules]:
    """The rules, held against writers and other editors, and saved if all goes well."""
    lock_all_sources(connection)
    rules = Rules(connection)
    yield rules
    rules.save()
