"""The experts that read words: a TextCNN and a BiLSTM."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from nlp.sentiment.cleaning import Post
from nlp.sentiment.expert import Expert

_PAD, _UNKNOWN = 0, 1
_EMBEDDING = 64
_WINDOWS, _FILTERS = (2, 3, 4), 96
_HIDDEN = 64
_DROPOUT, _WORD_DROPOUT = 0.4, 0.15


class WordExpert(Expert):
    ids_at_once = 4096

    def __init__(self, vocabulary: Sequence[str], features: int, labels: int) -> None:
        super().__init__()
        self._ids = {word: number for number, word in enumerate(vocabulary, start=_UNKNOWN + 1)}
        self.embedding = nn.Embedding(len(vocabulary) + 2, _EMBEDDING, padding_idx=_PAD)
        self.embedding.weight.data.mul_(0.05)  # a rare word's vector stays mostly as it began
        self.head = nn.Sequential(nn.Dropout(_DROPOUT), nn.Linear(features, labels))

    def encode(self, posts: Sequence[Post]) -> list[list[int]]:
        ids = self._ids
        return [[ids.get(word, _UNKNOWN) for word in post.words] or [_UNKNOWN] for post in posts]

    def forward(self, ids: Tensor, real: Tensor) -> Tensor:
        if self.training:
            forgotten = torch.rand(ids.shape, device=ids.device) < _WORD_DROPOUT
            ids = ids.masked_fill(real & forgotten, _UNKNOWN)
        logits: Tensor = self.head(self.features(self.embedding(ids), real))
        return logits

    def features(self, vectors: Tensor, real: Tensor) -> Tensor:
        raise NotImplementedError


class TextCNN(WordExpert):
    def __init__(self, vocabulary: Sequence[str], labels: int) -> None:
        super().__init__(vocabulary, len(_WINDOWS) * _FILTERS, labels)
        self.filters = nn.ModuleList(nn.Linear(size * _EMBEDDING, _FILTERS) for size in _WINDOWS)

    def features(self, vectors: Tensor, real: Tensor) -> Tensor:
        # A window starts at each real word and runs on into zeros, so padding adds no window.
        length, widest = real.shape[1], max(_WINDOWS)
        padded = functional.pad(vectors, (0, 0, 0, widest - 1))
        windows = torch.cat([padded[:, at : at + length] for at in range(widest)], dim=2)
        found = [
            filters(windows[..., : size * _EMBEDDING])
            for size, filters in zip(_WINDOWS, self.filters, strict=True)
        ]
        return _strongest(torch.cat(found, dim=2), real).relu()


class BiLSTM(WordExpert):
    def __init__(self, vocabulary: Sequence[str], labels: int) -> None:
        super().__init__(vocabulary, 2 * _HIDDEN, labels)
        self.lstm = nn.LSTM(_EMBEDDING, _HIDDEN, num_layers=2, bidirectional=True, batch_first=True)

    def features(self, vectors: Tensor, real: Tensor) -> Tensor:
        packed = nn.utils.rnn.pack_padded_sequence(
            vectors, real.sum(1).cpu(), batch_first=True, enforce_sorted=False
        )
        states, _ = nn.utils.rnn.pad_packed_sequence(
            self.lstm(packed)[0], batch_first=True, total_length=real.shape[1]
        )
        return _strongest(states, real)


ARCHITECTURES: dict[str, type[TextCNN | BiLSTM]] = {"textcnn": TextCNN, "bilstm": BiLSTM}


def _strongest(features: Tensor, real: Tensor) -> Tensor:
    """Each feature's maximum over the real words: (B, T, F) to (B, F)."""
    return (features + real.float().log()[..., None]).max(dim=1).values
