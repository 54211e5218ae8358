"""What became of the rows of an import."""

from dataclasses import dataclass, field

from earful.types import Comment, Deletion, Record, Reject

REJECTS_SHOWN = 10


@dataclass
class Tally:
    """Counts of comments. A survey's row may give several."""

    import_id: int = 0
    read: int = 0
    new: int = 0
    changed: int = 0
    deletions: int = 0
    # Left out, because they or their authors were erased or deleted.
    erased: int = 0
    not_scored: int = 0
    rejected: int = 0
    # Rows with the id and the revision of a nearby row, but another text.
    clashing: int = 0
    first_rejects: list[Reject] = field(default_factory=list)

    @property
    def known(self) -> int:
        return self.read - self.new - self.changed - self.deletions - self.erased - self.rejected

    def count_read(self, records: list[Record], rejects: list[Reject]) -> None:
        self.read += len(records) + len(rejects)
        self.deletions += sum(isinstance(record, Deletion) for record in records)
        texts = {(c.id, c.revised_at, c.text) for c in records if isinstance(c, Comment)}
        self.clashing += len(texts) - len({text[:2] for text in texts})
        self.rejected += len(rejects)
        self.first_rejects = (self.first_rejects + rejects)[:REJECTS_SHOWN]

    def lines(self) -> list[str]:
        deletions = f"{self.deletions:,} deletions, " if self.deletions else ""
        lines = [
            f"{self.read:,} read: {self.new:,} new, {self.changed:,} changed, {deletions}"
            f"{self.known:,} already known, {self.rejected:,} rejected."
        ]
        if self.erased:
            lines.append(f"{self.erased:,} left out: they or their authors were erased.")
        if self.not_scored:
            lines.append(f"{self.not_scored:,} stored but not scored: not English.")
        if self.clashing:
            lines.append(
                f"{self.clashing:,} repeated an id with another text, and one of each was kept. "
                "For edits, name their time with --revised-column. Otherwise pass --id-column none."
            )
        lines += [f"Rejected {reject.origin}: {reject.reason}." for reject in self.first_rejects]
        if more := self.rejected - len(self.first_rejects):
            lines.append(f"And {more:,} more: see `earful rejects`.")
        return lines
