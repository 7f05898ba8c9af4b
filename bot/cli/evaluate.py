"""`oshaberi eval`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from bot.cli.common import (
    Encoding,
    EnvFile,
    Json,
    LanguageOption,
    Model,
    answer,
    load_config,
)
from bot.cli.sentiment import (
    LabelColumn,
    Labels,
    SentimentModel,
    TextColumn,
    load_classifier,
    show_figures,
)
from bot.cli.vector_options import VectorOptions, with_vector_options
from training.sentiment.options import Layout

app = typer.Typer(help="Measure a model on held-out data.", no_args_is_help=True)


@app.command()
def chat(
    corpus: Annotated[Path, typer.Argument(help="Conversations that the model has not seen.")],
    model: Model = None,
    lang: LanguageOption = None,
    limit: Annotated[int, typer.Option(min=10, help="How many pairs to sample.")] = 1000,
    seed: int = 0,
    encoding: Encoding = None,
    as_json: Json = False,
    env_file: EnvFile = None,
) -> None:
    """Perplexity, relevance, dullness and looping of a chat model."""
    from bot.shelf import load_model
    from nlp.chat.model import shown
    from nlp.text.language import detect_list
    from training.chat.evaluate import evaluate, sample_blocks
    from training.chat.material import read_conversations

    config = load_config(env_file)
    blocks = sample_blocks(read_conversations([corpus], encoding), limit, seed)
    language = (
        lang.code if lang else detect_list([pair.prompt for block in blocks for pair in block])
    )
    name = model or config.model_for(language)
    figures = asdict(evaluate(load_model(config, name, language), blocks, language))
    lines = [f"  {key:16} {round(value, 3)}" for key, value in figures.items()]
    answer(
        {"model": shown(name), "language": language, **figures},
        "\n".join([f"{shown(name)} ({language})", *lines]),
        as_json,
    )


@app.command()
def sentiment(
    file: Annotated[Path, typer.Argument(help="Labelled texts that the model has not seen.")],
    model: SentimentModel = None,
    labels: Labels = None,
    text_column: TextColumn = None,
    label_column: LabelColumn = None,
    encoding: Encoding = None,
    as_json: Json = False,
    env_file: EnvFile = None,
) -> None:
    """Accuracy and macro-F1 of a sentiment model, with emoticons and without."""
    from training.sentiment.evaluate import evaluate, true_labels
    from training.sentiment.sheet import Sheet

    sheet = Sheet.read(file, Layout(text_column, label_column, labels, encoding))
    classifier = load_classifier(model, env_file)
    figures, _ = evaluate(classifier, sheet.texts(), true_labels(sheet, classifier))
    show_figures(str(file), figures, as_json)


@app.command()
@with_vector_options
def similarity(
    options: VectorOptions,
    file: Annotated[Path, typer.Argument(help="Two words and a score on each line.")],
) -> None:
    """How well word vectors rank pairs as people do."""
    from training.vectors.evaluate import evaluate_similarity
    from training.vectors.questions import read_pairs

    words = [word for word, *_ in read_pairs(file, options.encoding)]
    result = evaluate_similarity(options.space_for(words), file, options.encoding)
    text = f"Spearman {result.spearman:.3f}, on {result.coverage:.1%} of {result.pairs:,} pairs"
    options.answer(asdict(result), text)


@app.command()
@with_vector_options
def analogy(
    options: VectorOptions,
    file: Annotated[Path, typer.Argument(help="Four words a line, under `: section` lines.")],
    out: Annotated[
        Path | None, typer.Option(help="Write each question's answer and score as CSV.")
    ] = None,
    commonest: Annotated[int, typer.Option(min=4, help="Search only this many words.")] = 30_000,
) -> None:
    """How many analogies word vectors solve, by section, with the totals last."""
    from training.vectors.evaluate import evaluate_analogy, write_answers
    from training.vectors.questions import read_questions

    words = [question.a for question in read_questions(file, options.encoding)]
    space = options.space_for(words)
    result = evaluate_analogy(space, file, commonest=commonest, encoding=options.encoding)
    if out:
        write_answers(result, out)
    for each in (*result.sections, result.semantic, result.syntactic, result.total):
        if each.questions:
            text = (
                f"{each.name:30} {each.accuracy:.3f}, on {each.coverage:.1%} of {each.questions:,}"
            )
            options.answer(asdict(each), text)
