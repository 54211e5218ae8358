"""How the rows of one file become comments. It is kept with each import, since ids depend on it."""

from collections.abc import Collection

from msgspec import Struct
from msgspec.structs import replace

from earful.ingest.files.options import DateOrder

# The roles that an id is taken or made from, and `deleted`, which turns a row into a deletion.
ID_ROLES = ("id", "title", "created_at", "clock", "author", "subject", "deleted")


class Layout(Struct, frozen=True, omit_defaults=True):
    # From each text column to the key that its ids end in. A row's only text has none.
    texts: dict[str, str]
    # From a role to its column.
    columns: dict[str, str]
    # Roles that no sampled row had, and that a later JSON object may have under their own name.
    assumed: list[str] = []
    questions: dict[str, str] = {}
    tags: list[str] = []
    segments: list[str] = []
    html_columns: list[str] = []
    id_in_link: bool = False
    date_order: DateOrder | None = None
    # None for Unicode.
    encoding: str | None = None
    # As release 0.1 read files: a text was its cell, untouched.
    verbatim: bool = False

    @property
    def has_answers(self) -> bool:
        """Whether a row has several texts, each of which is a comment."""
        return any(self.texts.values())

    def id_rule(self) -> "Layout":
        """The part of the layout that ids and texts depend on."""
        columns = {role: self.columns[role] for role in ID_ROLES if role in self.columns}
        assumed = [role for role in self.assumed if role in ID_ROLES]
        return replace(self, columns=columns, assumed=assumed, questions={}, tags=[], segments=[])

    def applied_to(self, other: "Layout", present: Collection[str]) -> "Layout":
        """This layout for a file that is now read by `other`, and whose columns are `present`.

        A column that the file lacks is replaced by the one that plays its part there.
        """
        spare = [name for name in other.texts if name not in self.texts]
        missing = [name for name in self.texts if name not in present]
        matched = len(spare) == len(missing) or len(self.texts) == 1
        renamed = dict(zip(missing, spare or other.texts, strict=False)) if matched else {}
        texts = {
            renamed.get(name, name): key
            for name, key in self.texts.items()
            # A deletion of the row names no answers, and must still reach them.
            if name in present or name in renamed or key
        }
        columns = {
            role: name if name in present else other.columns[role]
            for role, name in self.columns.items()
            if name in present or role in other.columns
        }
        columns.pop("deleted", None)
        columns |= {role: name for role, name in other.columns.items() if role == "deleted"}
        assumed = [role for role in self.assumed if role != "deleted"]
        own_id = columns.get("id") == self.columns.get("id")
        return replace(
            self,
            texts=texts,
            columns=columns,
            assumed=assumed + ["deleted"] * ("deleted" in other.assumed),
            id_in_link=self.id_in_link if own_id else other.id_in_link,
            # The same dates may be spelt another way in this file.
            date_order=other.date_order or self.date_order,
        ).id_rule()
