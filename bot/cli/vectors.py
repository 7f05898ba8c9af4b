"""`oshaberi vectors`."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from bot.cli.common import (
    Encoding,
    EnvFile,
    Json,
    Lang,
    LanguageOption,
    VectorFile,
    answer,
    open_space,
)
from nlp.errors import OshaberiError

if TYPE_CHECKING:
    from nlp.vectors.space import Neighbour

app = typer.Typer(help="Ask the word vectors.", no_args_is_help=True)

Count = Annotated[int, typer.Option("-n", min=1, help="How many answers.")]
Words = Annotated[
    list[str] | None, typer.Argument(help="3 to 200 words, or a preset such as countries.")
]
WordsFile = Annotated[Path | None, typer.Option(help="Read the words from this file.")]
Groups = Annotated[int, typer.Option("-k", "--k", min=1, help="How many groups.")]
Out = Annotated[Path | None, typer.Option(help="The picture to write, as .png or .pdf.")]


@app.command()
def similar(
    word: str,
    n: Count = 10,
    vectors: VectorFile = None,
    lang: LanguageOption = None,
    as_json: Json = False,
    encoding: Encoding = None,
    env_file: EnvFile = None,
) -> None:
    """The words closest in meaning. With --lang, a word's neighbours in another language."""
    _show(open_space([word], vectors, lang, encoding, env_file).similar(word, n), as_json)


@app.command()
def analogy(
    a: str,
    b: str,
    c: str,
    n: Count = 10,
    vectors: VectorFile = None,
    lang: LanguageOption = None,
    as_json: Json = False,
    encoding: Encoding = None,
    env_file: EnvFile = None,
) -> None:
    """A is to B as C is to what?"""
    _show(open_space([a, b, c], vectors, lang, encoding, env_file).analogy(a, b, c, n), as_json)


@app.command()
def similarity(
    a: str,
    b: str,
    vectors: VectorFile = None,
    lang: LanguageOption = None,
    as_json: Json = False,
    encoding: Encoding = None,
    env_file: EnvFile = None,
) -> None:
    """The cosine of two words."""
    score = open_space([a, b], vectors, lang, encoding, env_file).similarity(a, b)
    answer({"score": score}, f"{score:.4f}", as_json)


@app.command()
def vector(
    word: str,
    vectors: VectorFile = None,
    lang: LanguageOption = None,
    as_json: Json = False,
    encoding: Encoding = None,
    env_file: EnvFile = None,
) -> None:
    """A word's numbers."""
    numbers = open_space([word], vectors, lang, encoding, env_file).vector(word)
    answer({"word": word, "vector": numbers.tolist()}, " ".join(map(str, numbers)), as_json)


@app.command()
def odd(
    words: Words = None,
    words_file: WordsFile = None,
    vectors: VectorFile = None,
    lang: LanguageOption = None,
    as_json: Json = False,
    encoding: Encoding = None,
    env_file: EnvFile = None,
) -> None:
    """The odd one out."""
    listed = _word_list(words, words_file, lang, encoding)
    word = open_space(listed, vectors, lang, encoding, env_file).odd(listed)
    answer({"word": word}, word, as_json)


@app.command()
def cluster(
    words: Words = None,
    words_file: WordsFile = None,
    k: Groups = 5,
    out: Out = None,
    vectors: VectorFile = None,
    lang: LanguageOption = None,
    as_json: Json = False,
    encoding: Encoding = None,
    env_file: EnvFile = None,
) -> None:
    """Sort words into groups, by k-means."""
    from nlp.vectors import grouping, pictures

    picture, listed = out and _PictureFile(out), _word_list(words, words_file, lang, encoding)
    found = open_space(listed, vectors, lang, encoding, env_file).for_grouping(listed)
    groups = grouping.cluster(listed, found, k)
    for number, group in enumerate(groups, 1):
        answer({"cluster": number, "words": group}, f"{number}: {', '.join(group)}", as_json)
    if picture:
        picture.write(pictures.cluster_picture(groups, form=picture.form))


@app.command()
def tree(
    words: Words = None,
    words_file: WordsFile = None,
    out: Out = None,
    vectors: VectorFile = None,
    lang: LanguageOption = None,
    as_json: Json = False,
    encoding: Encoding = None,
    env_file: EnvFile = None,
) -> None:
    """Draw a dendrogram, by Ward's method."""
    from nlp.vectors.pictures import tree_picture

    picture, listed = (
        _PictureFile(out or Path("tree.png")),
        _word_list(words, words_file, lang, encoding),
    )
    found = open_space(listed, vectors, lang, encoding, env_file).for_grouping(listed)
    picture.write(tree_picture(listed, found, form=picture.form))
    answer({"file": str(picture.path)}, str(picture.path), as_json)


@app.command("map")
def map_(
    words: Words = None,
    words_file: WordsFile = None,
    k: Groups = 5,
    out: Out = None,
    vectors: VectorFile = None,
    lang: LanguageOption = None,
    as_json: Json = False,
    encoding: Encoding = None,
    env_file: EnvFile = None,
) -> None:
    """Draw a map, by t-SNE, coloured by cluster."""
    from nlp.vectors.pictures import map_picture

    picture, listed = (
        _PictureFile(out or Path("map.png")),
        _word_list(words, words_file, lang, encoding),
    )
    found = open_space(listed, vectors, lang, encoding, env_file).for_grouping(listed)
    picture.write(map_picture(listed, found, k, form=picture.form))
    answer({"file": str(picture.path)}, str(picture.path), as_json)


@dataclass(frozen=True)
class _PictureFile:
    path: Path

    def __post_init__(self) -> None:
        if self.path.suffix.lower() not in (".png", ".pdf"):
            raise OshaberiError(f"Cannot draw {self.path}. End --out in .png or .pdf.")

    @property
    def form(self) -> Literal["png", "pdf"]:
        return "pdf" if self.path.suffix.lower() == ".pdf" else "png"

    def write(self, content: bytes) -> None:
        self.path.write_bytes(content)


def _word_list(
    given: Sequence[str] | None, file: Path | None, lang: Lang | None, encoding: str | None
) -> list[str]:
    from nlp.text.clean import clean
    from nlp.text.files import read_text
    from nlp.text.language import detect
    from nlp.vectors.wordlists import FEWEST_WORDS, MOST_WORDS, PRESET_NAMES, preset, split_words

    # A line each, so that what the shell kept together stays together.
    typed = clean("\n".join([*(given or ()), read_text(file, encoding) if file else ""]))
    words = preset(typed, lang.value if lang else detect(typed)) or list(
        dict.fromkeys(split_words(typed))
    )
    if not FEWEST_WORDS <= len(words) <= MOST_WORDS:
        raise OshaberiError(
            f"There are {len(words)} different words. Give {FEWEST_WORDS} to {MOST_WORDS}, "
            f"or one of these: {', '.join(PRESET_NAMES)}."
        )
    return words


def _show(neighbours: Iterable["Neighbour"], as_json: bool) -> None:
    for each in neighbours:
        answer(each._asdict(), f"{each.score:.3f}  {each.word}", as_json)
