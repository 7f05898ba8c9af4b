"""`oshaberi eval`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from bot.cli.common import Encoding, EnvFile, Json, LanguageOption, Model, load_config, print_json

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
    from nlp.chat import sources
    from training.chat.evaluate import evaluate, sample_blocks
    from training.chat.material import main_language, read_conversations

    config = load_config(env_file)
    blocks = sample_blocks(read_conversations([corpus], encoding), limit, seed)
    language = (
        lang.value if lang else main_language([pair.prompt for block in blocks for pair in block])
    )
    name = model or config.model_for(language)
    figures = asdict(evaluate(sources.load(name, language, config.device), blocks, language))
    if as_json:
        print_json({"model": name, "language": language, **figures})
    else:
        typer.echo(f"{name} ({language})")
        for key, value in figures.items():
            typer.echo(f"  {key:16} {round(value, 3)}")
