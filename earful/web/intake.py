"""`POST /api/comments`, for whatever has no connector."""

from fastapi import APIRouter
from sqlalchemy import Engine

from earful.broker.publisher import Publisher
from earful.config import Settings


def intake_router(engine: Engine, settings: Settings, publisher: Publisher) -> APIRouter:
    return APIRouter()
