"""The work of `oshaberi retrain`: from the log to a version that serves, or to a reason why not."""

import logging
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from bot.config import Config
from bot.storage import material, versions
from bot.storage.database import Database
from bot.storage.material import Candidate
from bot.storage.versions import Described, Source
from nlp.atomic import replacing
from nlp.chat.model import Turn, is_server
from nlp.chat.sources import BUILTIN
from nlp.errors import OshaberiError
from nlp.text.abuse import WordFilter
from nlp.text.language import Language, to_simplified
from training.retrain.examples import Example, shortfall, sift

log = logging.getLogger(__name__)

CONSENT_GONE = "Someone withdrew their text while it was training. Run it again."


@dataclass(frozen=True)
class Gathered:
    language: Language
    kept: list[Example]
    dropped: list[tuple[Example, str]]
    sources: dict[str, Source]  # by an example's key

    @property
    def reasons(self) -> Counter[str]:
        return Counter(reason for _, reason in self.dropped)


class Outcome(NamedTuple):
    version: Described
    promoted: bool
    reason: str
    figures: dict[str, float]


def gather(
    config: Config, language: Language, candidates: Iterable[Candidate], pairs: Iterable[Turn]
) -> Gathered:
    write = to_simplified if language == "zh" else str  # as the model is asked when it serves
    offered, barred, sources = [], [], dict[str, Source]()
    for each in candidates:
        if each.language == language:
            example = Example(str(each.origin), each.author, write(each.prompt), write(each.reply))
            sources[example.key] = each.origin
            if each.objection:
                barred.append((example, each.objection))
            else:
                offered.append(example)
    # Last, so that of two copies the one that can be withdrawn is kept.
    for number, pair in enumerate(pairs, 1):
        offered.append(Example(f"file-{number}", None, *map(write, pair)))
        sources[offered[-1].key] = pair
    kept, dropped = sift(offered, WordFilter(config.filter_words, config.filter_exceptions))
    return Gathered(language, kept, [*barred, *dropped], sources)


def retrain(
    config: Config,
    database: Database,
    gathered: Gathered,
    minutes: float,
    replacing_only: Described | None = None,
) -> Outcome:
    """Under `versions.training_lock`. Until its last step, a kill changes nothing that serves."""
    from training.retrain.report import render
    from training.retrain.trial import run_trial

    language, base = gathered.language, _base(config, gathered.language)
    if message := shortfall(gathered.kept):
        raise OshaberiError(message)
    sources = [gathered.sources[example.key] for example in gathered.kept]
    version = database.call(versions.begin, config, language, sources)
    try:
        for folder in (version.folder.parent, version.report.parent):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        log.info("Tuning %s on %d examples, as %s", base, len(sources), version.name)
        trial = run_trial(
            gathered.kept,
            language=language,
            base=base,
            current=database.call(versions.serving, config, language, withdrawn_too=False),
            out=version.folder,
            device=config.device,
            minutes=minutes,
        )
        with replacing(version.report, mode=0o600) as scratch:
            page = render(trial, gathered.reasons, f"{version.name}, from {base}")
            scratch.write_text(page, encoding="utf-8")
        if not database.call(
            versions.conclude,
            config,
            version,
            trial.reason,
            promote=trial.promoted,
            replacing=replacing_only,
        ):
            raise OshaberiError(CONSENT_GONE)
    except BaseException:
        database.call(versions.discard, version)
        raise
    database.call(versions.purge, config)
    serves = database.call(versions.serving, config, language) == version.folder
    return Outcome(version, serves, trial.reason, trial.figures)


def rebuild(config: Config, database: Database, old: Described, minutes: float) -> Outcome | None:
    """A withdrawn version again, from what is left of its examples. With too few, it just goes."""
    sources, outcome = database.call(versions.sources, old), None
    origins = set(sources)
    candidates = [
        each for each in database.call(material.candidates, config) if each.origin in origins
    ]
    pairs = [source for source in sources if isinstance(source, Turn)]
    gathered = gather(config, old.language, candidates, pairs)
    if old.base == config.model_for(old.language) and not shortfall(gathered.kept):
        outcome = retrain(config, database, gathered, minutes, old)
    database.call(versions.discard, old)
    log.info("%s is deleted.", old.name)
    return outcome


def _base(config: Config, language: Language) -> str:
    base, setting = config.model_for(language), f"OSHABERI_CHAT_MODEL_{language.upper()}"
    if is_server(base):
        raise OshaberiError(
            f"A model on a server cannot be retrained. Set {setting} to a local one."
        )
    folder = Path(base).expanduser().resolve()
    if folder.is_relative_to(versions.folder(config).resolve()):
        raise OshaberiError(
            f"{base} is itself a retrained version. Set {setting} to the model that it came from."
        )
    return str(folder) if folder.is_dir() and base != BUILTIN else base  # an adapter records it
