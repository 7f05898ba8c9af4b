"""Shorthand for the migrations."""

from typing import Any

from sqlalchemy import BigInteger, Column, Integer

# 64 bits everywhere. SQLite's INTEGER has them, and only that name can count up by itself.
Whole = BigInteger().with_variant(Integer, "sqlite")


def required(kind: Any, *names: str) -> list[Column[Any]]:
    return [Column(name, kind, nullable=False) for name in names]
