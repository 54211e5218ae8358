"""Merging, splitting, renaming and ignoring topics, and undoing those edits."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import msgspec
from msgspec import Struct
from sqlalchemy import Connection, text

from earful.errors import EarfulError
from earful.storage.topics.folding import LONGEST_TOPIC, fold
from earful.storage.topics.merges import Rules
from earful.storage.topics.recounting import are_being_recounted, finish_recounts, start_recount
from earful.storage.write.locks import lock_all_sources
from earful.storage.write.plan import execute
from earful.types import storable

EDITS_KEPT = 100


class RuleEdit(Struct):
    # The name that the edited topic is now shown under.
    topic: str
    # What happened, in sentences that name every topic it reached.
    summary: str


def last_edit(connection: Connection) -> str | None:
    """The summary of the edit that `undo` would take back."""
    latest = text("SELECT summary FROM earful.topic_edits ORDER BY id DESC LIMIT 1")
    summary: str | None = connection.scalar(latest)
    return summary


class RuleEditor(Rules):
    """Each edit is stored at once. Get an editor from `changing_rules`."""

    def merge(self, typed: Iterable[str], into: str) -> RuleEdit:
        target = self.find(_valid_name(into))
        topics = [self._existing(name) for name in typed]
        were_ignored = [topic for topic in topics if self.is_ignored(topic)]
        for topic in topics:
            self._hang(topic, target)
        name = self.counted_as(target)
        if not self._others(name):
            raise EarfulError("A topic cannot be merged into itself.")
        summary = f"{name} now includes {', '.join(self._others(name))}."
        if self.is_ignored(name):
            summary += f" {name} is ignored, so these are left out of every count."
        elif were_ignored:
            summary += f" No longer ignored: {', '.join(were_ignored)}."
        return self._finish(topics[0], RuleEdit(name, summary))

    def rename(self, typed: str, to: str) -> RuleEdit:
        """The new name is shown as typed, and also takes in mentions of its own words."""
        old, new = self.counted_as(self._existing(typed)), _valid_name(to)
        for name in (new, fold(new)):
            if self.exists(name) and self.counted_as(name) != old:
                raise EarfulError(
                    f"There is a topic named {name!r} already. Merge into it instead."
                )
        summary = f"{self._group(old)} is now called {new}."
        if old in self.ignored:
            self.ignored = self.ignored - {old} | {new}
        self._hang(old, new)
        if fold(new) != new:
            self.parents.setdefault(fold(new), new)
        return self._finish(old, RuleEdit(new, summary))

    def split(self, typed: str) -> RuleEdit:
        """Takes a topic out of its merge, or undoes the merges into it, or its new name."""
        topic = self._existing(typed)
        if fold(self.parents.get(topic, "")) == topic:  # a new name, typed in another case
            topic = self.parents[topic]
        if parent := self.parents.get(topic):
            if self._children(parent) == [topic] and not self._has_aspects(parent):
                # The parent is only this group's new name, so the rest of the group stays in it.
                self.parents |= dict.fromkeys(self._children(topic), parent)
            freed = [topic]
        elif not (freed := self._children(topic) or self._others(topic)):
            raise EarfulError(f"{topic!r} is not merged with anything.")
        group = self.counted_as(topic)
        for name in freed:
            del self.parents[name]
        self._drop_if_empty(parent or topic, heirs=freed)
        if not (freed := [name for name in freed if self.exists(name)]):
            return self._finish(group, RuleEdit(group, f"{group} no longer includes {topic}."))
        summary = f"Counted apart again: {', '.join(map(self._group, freed))}."
        return self._finish(group, RuleEdit(group if self.exists(group) else freed[0], summary))

    def ignore(self, typed: Iterable[str], ignored: bool = True) -> RuleEdit:
        names = sorted({self.counted_as(self._existing(name)) for name in typed})
        self.ignored = self.ignored | {*names} if ignored else self.ignored - {*names}
        summary = f"{'Ignoring' if ignored else 'Counting'} {', '.join(map(self._group, names))}."
        return self._finish(names[0], RuleEdit(names[0], summary))

    def undo(self) -> RuleEdit:
        """Takes back the latest edit, whoever made it."""
        statement = text("""
            DELETE FROM earful.topic_edits WHERE id = (SELECT max(id) FROM earful.topic_edits)
            RETURNING topic, summary, rules_before
        """)
        if not (edit := self._connection.execute(statement).one_or_none()):
            raise EarfulError("There is no edit to topics to undo.")
        stored = Rules(self._connection)
        self.parents, self.ignored = edit.rules_before[0], set(edit.rules_before[1])
        self._save(stored)
        return RuleEdit(self.counted_as(edit.topic), f"Undone: {edit.summary}")

    def _existing(self, typed: str) -> str:
        if not self.exists(topic := self.find(typed)):
            raise EarfulError(f"No topic is named {typed!r}. `earful report` lists them.")
        return topic

    def _others(self, name: str) -> list[str]:
        return sorted(self.under(name)[1:])

    def _children(self, name: str) -> list[str]:
        """The topics merged straight into `name`, other than its own words as they fold."""
        merged = (topic for topic, parent in self.parents.items() if parent == name)
        return sorted(topic for topic in merged if topic != fold(name))

    def _group(self, name: str) -> str:
        others = [topic for topic in self._others(name) if topic != fold(name)]
        return f"{name} (with {', '.join(others)})" if others else name

    def _hang(self, topic: str, target: str) -> None:
        if topic == target:
            return
        if topic in self._chain(target):  # the two change places, or there would be a loop
            del self.parents[target]
            if topic in self.parents:
                self.parents[target] = self.parents[topic]
        self.parents[topic] = target

    def _drop_if_empty(self, name: str, heirs: list[str]) -> None:
        """Forgets a name that a user gave, once no topic is left under it."""
        if self._children(name) or self._has_aspects(name):
            return
        if self.parents.get(fold(name)) == name:
            del self.parents[fold(name)]
        if name in self.ignored:
            self.ignored = self.ignored - {name} | {*heirs}
        if parent := self.parents.pop(name, None):
            self._drop_if_empty(parent, heirs)

    def _finish(self, topic: str, edit: RuleEdit) -> RuleEdit:
        """Stores the edit, with what it takes to undo it and show `topic` again."""
        stored = Rules(self._connection)
        if (stored.parents, stored.ignored) != (self.parents, self.ignored):
            statement = text("""
                INSERT INTO earful.topic_edits (topic, summary, rules_before)
                VALUES (:topic, :summary, :before);
                DELETE FROM earful.topic_edits
                WHERE id NOT IN (SELECT id FROM earful.topic_edits ORDER BY id DESC LIMIT :kept)
            """)
            before = msgspec.json.encode((stored.parents, stored.ignored)).decode()
            values = {"topic": topic, "summary": edit.summary, "before": before, "kept": EDITS_KEPT}
            self._connection.execute(statement, values)
            self._save(stored)
        return edit

    def _save(self, stored: Rules) -> None:
        """Replaces the `stored` rules, and counts the comments on the topics that move again."""
        rows = [
            {
                "topic": topic,
                "parent": self.parents.get(topic),
                "ignored": topic in self.ignored,
                "counted_as": self.counted_as(topic),
                "hidden": self.is_ignored(topic),
            }
            for topic in self.named()
        ]
        statement = """
            DELETE FROM earful.topic_rules;
            INSERT INTO earful.topic_rules
            SELECT * FROM json_populate_recordset(NULL::earful.topic_rules, :rows);
            ANALYZE earful.topic_rules
        """
        execute(self._connection, statement, rows)
        moved = [
            topic
            for topic in self.named() | stored.named()
            if self.counted_as(topic) != stored.counted_as(topic)
            or self.is_ignored(topic) != stored.is_ignored(topic)
        ]
        if moved:
            names = {rules.counted_as(topic) for topic in moved for rules in (self, stored)}
            start_recount(self._connection, moved, list(names))


def _valid_name(typed: str) -> str:
    name = " ".join(storable(typed).split())
    if not 0 < len(name) <= LONGEST_TOPIC:
        raise EarfulError(f"A topic's name has 1 to {LONGEST_TOPIC} characters.")
    return name


@contextmanager
def changing_rules(connection: Connection) -> Iterator[RuleEditor]:
    """An editor. Writers and other editors wait until the connection's transaction ends.

    After a large edit, leaving the block commits that transaction and then counts history again.
    """
    lock_all_sources(connection)
    yield RuleEditor(connection)
    if are_being_recounted(connection):
        connection.commit()
        finish_recounts(connection.engine)
