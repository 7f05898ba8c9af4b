"""Retrained models: which one serves, what each learnt from, and the end of those that must go.

A version's folder and report are named after its row, and are deleted before it. So no kill leaves
files that nothing will delete, and nothing is deleted that `retrain` did not make. In a shared
database the files may be on another machine, so a bare row stays, for each machine to act on.
"""

import json
import shutil
import time
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, cast

from sqlalchemy import ColumnElement, delete, func, or_, select, update

from bot.config import Config
from bot.storage import consent
from bot.storage.backend import Lock
from bot.storage.database import Transaction
from bot.storage.material import Origin
from bot.storage.opening import backend_for
from bot.storage.schema import Answer, Exchange, Version, VersionExample
from nlp.chat.model import Turn
from nlp.text.language import Language

State = Literal["training", "rejected", "active", "kept", "discarded"]
_DISCARDED: State = "discarded"  # the state of a bare row
# How long a withdrawn version may serve while it is rebuilt. The promise is a day.
GRACE_SECONDS = 23 * 3600

Source = Origin | Turn  # of an example: the log, or the operator's file


@dataclass(frozen=True)
class Described:
    id: int
    name: str
    language: Language
    base: str
    state: State
    time: float
    verdict: str
    withdrawn_at: float | None
    folder: Path
    report: Path


def folder(config: Config) -> Path:
    return config.folders.data / "versions"


def reports_folder(config: Config) -> Path:
    return config.folders.data / "reports"


def training_lock(config: Config) -> Lock:
    """Held for the whole of a retraining. It is never waited for."""
    return backend_for(config).lock("retrain")


def is_training(config: Config) -> bool:
    try:
        with training_lock(config):
            return False
    except TimeoutError:
        return True


def listed(tx: Transaction, config: Config, *conditions: ColumnElement[bool]) -> list[Described]:
    return _rows(tx, config, Version.state != _DISCARDED, *conditions)


def active(tx: Transaction, config: Config, language: Language) -> Described | None:
    found = listed(tx, config, Version.language == language, Version.state == "active")
    return found[0] if found else None


def to_rebuild(tx: Transaction, config: Config) -> list[Described]:
    return listed(tx, config, Version.state == "active", Version.withdrawn_at.is_not(None))


def serving(
    tx: Transaction, config: Config, language: Language, *, withdrawn_too: bool = True
) -> Path | None:
    """The folder of the version that answers in place of the configured model, if one does."""
    version = active(tx, config, language)
    if version is None or version.base != config.model_for(language):
        return None
    if _overdue(version) or (version.withdrawn_at and not withdrawn_too):
        return None
    return version.folder if version.folder.exists() else None


def begin(
    tx: Transaction, config: Config, language: Language, sources: Iterable[Source]
) -> Described:
    """Record a version's examples before it learns from them."""
    while True:
        row = Version(
            time=time.time(),
            language=language,
            base=config.model_for(language),
            state="training",
            verdict="",
        )
        tx.session.add(row)
        tx.session.flush()
        if not _described(config, row).folder.exists():
            break
        tx.session.delete(row)  # the name is another database's, or the operator's
    tx.session.add_all(_example(tx, row.id, source) for source in sources)
    return _described(config, row)


def conclude(
    tx: Transaction,
    config: Config,
    version: Described,
    verdict: str,
    *,
    promote: bool,
    replacing: Described | None = None,
) -> bool:
    """Record the verdict. False if consent has gone meanwhile, and then nothing is promoted.

    A rebuild takes over only from the version that it is `replacing`: the operator may have chosen
    another since.
    """
    mark_withdrawn(tx, config)
    row = tx.session.get(Version, version.id, populate_existing=True)
    if row is None or row.state == _DISCARDED:  # taken for dead while its lock was cut off
        return False
    row.state, row.verdict = "rejected", verdict
    if promote and row.withdrawn_at is None:
        row.state, current = "kept", active(tx, config, version.language)
        if replacing is None or (current and current.id == replacing.id):
            use(tx, version.language, version)
    return row.withdrawn_at is None


def use(tx: Transaction, language: Language, version: Described | None) -> None:
    """None goes back to the configured model itself."""
    rows = update(Version).filter_by(language=language)
    tx.session.execute(rows.filter_by(state="active").values(state="kept"))
    if version:
        tx.session.execute(rows.filter_by(id=version.id).values(state="active"))


def sources(tx: Transaction, version: Described) -> list[Source]:
    query = select(VersionExample).filter_by(version=version.id).order_by(VersionExample.id)
    return [_source(tx, row) for row in tx.session.scalars(query)]


def sizes(tx: Transaction) -> dict[int, int]:
    query = select(VersionExample.version, func.count()).group_by(VersionExample.version)
    return dict(tx.session.execute(query).all())


def mark_withdrawn(tx: Transaction, config: Config) -> None:
    """Find the versions that hold an example which has been erased, or is no longer trainable."""
    reply = select(Exchange.id).where(Exchange.id == VersionExample.exchange)
    correction = select(Answer.id).join(Exchange).where(Answer.id == VersionExample.answer)
    holders = select(VersionExample.version).where(
        VersionExample.pair.is_(None),
        ~or_(
            reply.where(consent.trainable(config)).exists(),
            correction.where(consent.trainable(config, corrected=True)).exists(),
        ),
    )
    rows = update(Version).where(Version.withdrawn_at.is_(None), Version.id.in_(holders))
    tx.session.execute(rows.values(withdrawn_at=time.time()))


def purge(tx: Transaction, config: Config, *, at_once: bool = False) -> None:
    """Delete what must not be kept. An active version that was withdrawn keeps its row, which
    is the order to rebuild it, and keeps its folder for the grace period unless `at_once`."""
    everything = _rows(tx, config)
    for version in everything:
        withdrawn = version.withdrawn_at is not None
        # A report quotes its own examples, and the version that it was compared with.
        if any(
            other.language == version.language
            and other.id <= version.id
            and version.time <= (other.withdrawn_at or 0)
            for other in everything
        ):
            version.report.unlink(missing_ok=True)
        if version.state == "training":
            if not is_training(config):
                discard(tx, version)
        elif version.state == _DISCARDED or (withdrawn and version.state != "active"):
            discard(tx, version)
        elif version.state == "rejected" or (withdrawn and (at_once or _overdue(version))):
            _delete_folder(version)


def discard(tx: Transaction, version: Described) -> None:
    _delete_folder(version)
    for file in (version.report, *version.report.parent.glob(f".{version.report.name}.*")):
        file.unlink(missing_ok=True)
    if not tx.is_shared:
        tx.session.execute(delete(Version).filter_by(id=version.id))
    elif version.state != _DISCARDED:
        tx.session.execute(delete(VersionExample).filter_by(version=version.id))
        tx.session.execute(update(Version).filter_by(id=version.id).values(state=_DISCARDED))


def _rows(tx: Transaction, config: Config, *conditions: ColumnElement[bool]) -> list[Described]:
    rows = tx.session.scalars(select(Version).where(*conditions).order_by(Version.id))
    return [_described(config, row) for row in rows]


def _delete_folder(version: Described) -> None:
    if version.folder.exists():
        shutil.rmtree(version.folder)


def _overdue(version: Described) -> bool:
    return version.withdrawn_at is not None and version.withdrawn_at + GRACE_SECONDS < time.time()


def _described(config: Config, row: Version) -> Described:
    name = f"{row.language}-{row.id}"
    return Described(
        row.id,
        name,
        cast(Language, row.language),
        row.base,
        cast(State, row.state),
        row.time,
        row.verdict,
        row.withdrawn_at,
        folder(config) / name,
        reports_folder(config) / f"{name}.html",
    )


def _example(tx: Transaction, version: int, source: Source) -> VersionExample:
    if isinstance(source, Turn):
        return VersionExample(version=version, pair=tx.key.seal(json.dumps(source)))
    column = "answer" if source.kind == "correction" else "exchange"
    return VersionExample(version=version, **{column: source.id})


def _source(tx: Transaction, row: VersionExample) -> Source:
    if row.pair:
        return Turn(*json.loads(tx.key.open(row.pair)))
    return Origin("correction", row.answer) if row.answer else Origin("reply", row.exchange or 0)
