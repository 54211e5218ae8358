"""Answers that are worked out once for each snapshot, since the parts of a page ask alike."""

from collections.abc import Callable, Hashable
from functools import wraps
from typing import Any, Concatenate, ParamSpec, TypeVar

from sqlalchemy import Connection

P = ParamSpec("P")
T = TypeVar("T")


def answers_of(connection: Connection) -> dict[Hashable, Any]:
    """Only a `snapshot` keeps them, since the data of any other connection may change."""
    answers: dict[Hashable, Any] = connection.get_execution_options().get("answers", {})
    return answers


def remembered(
    question: Callable[Concatenate[Connection, P], T],
) -> Callable[Concatenate[Connection, P], T]:
    """Callers share the answer, so they must not change it."""

    @wraps(question)
    def ask(connection: Connection, /, *arguments: P.args, **named: P.kwargs) -> T:
        answers, key = answers_of(connection), (ask, *arguments, *named.items())
        if key not in answers:
            answers[key] = question(connection, *arguments, **named)
        answer: T = answers[key]
        return answer

    return ask
