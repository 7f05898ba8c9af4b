"""ChatterBot YAML: `conversations`, each a list of turns."""

import logging
from collections.abc import Iterator

import yaml

from training.corpora.conversations import Conversation, Corpus, from_turns
from training.corpora.source import Source

logger = logging.getLogger(__name__)


def read_chatterbot(source: Source) -> Corpus:
    return Corpus([each for node in _entries(source) for each in _conversations(source, node)])


def _entries(source: Source) -> Iterator[yaml.Node]:
    # Composing builds no objects, so `yes` and `007` stay text and every node knows its line.
    try:
        documents = list(yaml.compose_all(source.text, yaml.BaseLoader))
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise source.error(
            line, f"broken YAML ({error.problem}). Check the indentation, and quote the text."
        ) from error
    except yaml.reader.ReaderError as error:
        line = source.text.count("\n", 0, error.position) + 1
        raise source.error(line, "YAML forbids a control character here. Remove it.") from error
    for document in documents:
        for key, value in document.value if isinstance(document, yaml.MappingNode) else ():
            if key.value != "conversations" or not value.value:
                continue
            if not isinstance(value, yaml.SequenceNode):
                raise source.error(_line(value), "not a list. Begin each conversation with `- - `.")
            yield from value.value


def _conversations(source: Source, node: yaml.Node) -> Iterator[Conversation]:
    if isinstance(node, yaml.ScalarNode):
        # Only a warning, because the published corpus has this slip in its English folder.
        if node.value:
            logger.warning("%s", source.error(_line(node), "skipped. Begin it with `- - `."))
        return
    for turn in node.value if isinstance(node, yaml.SequenceNode) else [node]:
        if not isinstance(turn, yaml.ScalarNode):
            raise source.error(_line(turn), "this turn is not plain text. Put quotes around it.")
    yield from from_turns(turn.value for turn in node.value)


def _line(node: yaml.Node) -> int:
    return node.start_mark.line + 1
