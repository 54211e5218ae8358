"""Labelled texts: reading them from files, and checking them before they are used."""

from earful.model.labels.checks import Checked, check_labels, fingerprint, span_problem
from earful.model.labels.files import read_label_file, read_labels, read_texts

__all__ = [
    "Checked",
    "check_labels",
    "fingerprint",
    "read_label_file",
    "read_labels",
    "read_texts",
    "span_problem",
]
