"""`oshaberi vectors`."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from bot.cli.vector_options import VectorOptions, with_vector_options
from nlp.errors import OshaberiError
from nlp.vectors.wordlists import DEFAULT_GROUPS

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
@with_vector_options
def similar(options: VectorOptions, word: str, n: Count = 10) -> None:
    """The words closest in meaning. With --lang, a word's neighbours in another language."""
    _show(options, options.space_for([word]).similar(word, n))


@app.command()
@with_vector_options
def analogy(options: VectorOptions, a: str, b: str, c: str, n: Count = 10) -> None:
    """A is to B as C is to what?"""
    _show(options, options.space_for([a, b, c]).analogy(a, b, c, n))


@app.command()
@with_vector_options
def similarity(options: VectorOptions, a: str, b: str) -> None:
    """The cosine of two words."""
    score = options.space_for([a, b]).similarity(a, b)
    options.answer({"score": score}, f"{score:.4f}")


@app.command()
@with_vector_options
def vector(options: VectorOptions, word: str) -> None:
    """A word's numbers."""
    numbers = options.space_for([word]).vector(word)
    options.answer({"word": word, "vector": numbers.tolist()}, " ".join(map(str, numbers)))


@app.command()
@with_vector_options
def odd(options: VectorOptions, words: Words = None, words_file: WordsFile = None) -> None:
    """The odd one out."""
    listed = _word_list(options, words, words_file)
    word = options.space_for(listed).odd(listed)
    options.answer({"word": word}, word)


@app.command()
@with_vector_options
def cluster(
    options: VectorOptions,
    words: Words = None,
    words_file: WordsFile = None,
    k: Groups = DEFAULT_GROUPS,
    out: Out = None,
) -> None:
    """Sort words into groups, by k-means."""
    from nlp.vectors import grouping, pictures

    picture = out and _PictureFile(out)
    listed = _word_list(options, words, words_file)
    found = options.space_for(listed).for_grouping(listed)
    groups = grouping.cluster(listed, found, k)
    for number, group in enumerate(groups, 1):
        options.answer({"cluster": number, "words": group}, f"{number}: {', '.join(group)}")
    if picture:
        picture.write(pictures.cluster_picture(groups, form=picture.form))


@app.command()
@with_vector_options
def tree(
    options: VectorOptions, words: Words = None, words_file: WordsFile = None, out: Out = None
) -> None:
    """Draw a dendrogram, by Ward's method."""
    from nlp.vectors.pictures import tree_picture

    picture = _PictureFile(out or Path("tree.png"))
    listed = _word_list(options, words, words_file)
    found = options.space_for(listed).for_grouping(listed)
    picture.write(tree_picture(listed, found, form=picture.form))
    options.answer({"file": str(picture.path)}, str(picture.path))


@app.command("map")
@with_vector_options
def map_(
    options: VectorOptions,
    words: Words = None,
    words_file: WordsFile = None,
    k: Groups = DEFAULT_GROUPS,
    out: Out = None,
) -> None:
    """Draw a map, by t-SNE, coloured by cluster."""
    from nlp.vectors.pictures import map_picture

    picture = _PictureFile(out or Path("map.png"))
    listed = _word_list(options, words, words_file)
    found = options.space_for(listed).for_grouping(listed)
    picture.write(map_picture(listed, found, k, form=picture.form))
    options.answer({"file": str(picture.path)}, str(picture.path))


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


def _word_list(options: VectorOptions, given: Sequence[str] | None, file: Path | None) -> list[str]:
    from nlp.text.clean import clean
    from nlp.text.files import read_text
    from nlp.text.language import detect
    from nlp.vectors.wordlists import FEWEST_WORDS, MOST_WORDS, PRESET_NAMES, listed_words

    # A line each, so that what the shell kept together stays together.
    typed = clean("\n".join([*(given or ()), read_text(file, options.encoding) if file else ""]))
    if (words := listed_words(typed, options.lang.code if options.lang else detect(typed))) is None:
        raise OshaberiError(
            f"Give {FEWEST_WORDS} to {MOST_WORDS} different words, "
            f"or one of these: {', '.join(PRESET_NAMES)}."
        )
    return words


def _show(options: VectorOptions, neighbours: Iterable["Neighbour"]) -> None:
    for each in neighbours:
        options.answer(each._asdict(), f"{each.score:.3f}  {each.word}")
