"""Shorthand for the migrations."""

from typing import Any

from sqlalchemy import Column


def required(kind: Any, *names: str) -> list[Column[Any]]:
    return [Column(name, kind, nullable=False) for name in names]
