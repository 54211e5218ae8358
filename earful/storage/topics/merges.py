"""Merged, renamed and ignored topics. Aspects keep their own topic, so no rule loses anything."""

from msgspec import Struct
from sqlalchemy import Connection, text

from earful.storage.topics.folding import fold
from earful.types import storable


class TopicRule(Struct):
    topic: str
    # The topics counted under this one, other than itself.
    includes: list[str]
    ignored: bool


class Rules:
    """The rules form trees: a merged topic has a parent, and counts under its tree's root."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        rows = connection.execute(text("SELECT topic, parent, ignored FROM earful.topic_rules"))
        self.parents: dict[str, str] = {}
        self.ignored: set[str] = set()
        for topic, parent, ignored in rows:
            if parent:
                self.parents[topic] = parent
            if ignored:
                self.ignored.add(topic)

    def named(self) -> set[str]:
        return {*self.parents, *self.parents.values(), *self.ignored}

    def _chain(self, topic: str) -> list[str]:
        chain = [topic]
        while chain[-1] in self.parents:
            chain.append(self.parents[chain[-1]])
        return chain

    def counted_as(self, topic: str) -> str:
        return self._chain(topic)[-1]

    def is_ignored(self, topic: str) -> bool:
        return self.counted_as(topic) in self.ignored

    def exists(self, name: str) -> bool:
        return name in self.named() or self._has_aspects(name)

    def _has_aspects(self, name: str) -> bool:
        statement = text("SELECT true FROM earful.aspects WHERE topic = :name LIMIT 1")
        return bool(self._connection.scalar(statement, {"name": name}))

    def find(self, typed: str) -> str:
        """The topic of that very name if there is one, or else the name folded."""
        typed = storable(typed)
        return typed if self.exists(typed) else fold(typed)

    def shown(self, typed: str) -> str:
        return self.counted_as(self.find(typed))

    def members(self, typed: str) -> list[str]:
        """The stored topics that are counted together with this one. Empty if it is ignored."""
        name = self.shown(typed)
        return [] if name in self.ignored else self.under(name)

    def under(self, name: str) -> list[str]:
        return [name, *(topic for topic in self.parents if self.counted_as(topic) == name)]

    def listed(self) -> list[TopicRule]:
        rules = {
            name: TopicRule(name, [], name in self.ignored)
            for name in sorted(self.named() - self.parents.keys())
        }
        for topic in sorted(self.parents):
            rules[self.counted_as(topic)].includes.append(topic)
        return list(rules.values())
