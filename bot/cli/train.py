"""`oshaberi train`."""

import logging
import signal
import threading
from pathlib import Path
from typing import Annotated

import typer

from bot.cli.common import Encoding, EnvFile, Json, LanguageOption, load_config
from bot.cli.sentiment import LabelColumn, Labels, TextColumn, encoder_of, show_figures
from bot.logs import start_logging
from nlp.errors import OshaberiError
from training.chat.options import DEFAULT_EPOCHS, Options
from training.glove.options import Options as GloveOptions
from training.sentiment.options import Layout
from training.sentiment.options import Options as SentimentOptions

log = logging.getLogger(__name__)

app = typer.Typer(help="Train a model on your own files.", no_args_is_help=True)


@app.command()
def chat(
    data: Annotated[list[Path], typer.Argument(help="Dialogue corpora: files, folders or zips.")],
    out: Annotated[Path, typer.Option(help="A new folder for the model, or an unfinished run's.")],
    preset: Annotated[
        str, typer.Option(help="default, tiny, classic or classic-small.")
    ] = Options.preset,
    epochs: Annotated[
        int | None,
        typer.Option(min=1, help=f"At most; {DEFAULT_EPOCHS} unless --minutes is given."),
    ] = None,
    minutes: Annotated[
        float | None, typer.Option(min=0.001, help="A time budget, which the schedule fits.")
    ] = None,
    batch_size: Annotated[
        int | None, typer.Option(min=1, help="Pairs a step; 16 to 256 by default, by corpus size.")
    ] = None,
    max_len: Annotated[
        int, typer.Option(min=2, max=1024, help="The longest turn, in subword pieces.")
    ] = Options.max_len,
    decay: Annotated[
        float,
        typer.Option(min=0, max=1, help="The share of the run over which the rate falls to zero."),
    ] = Options.decay,
    patience: Annotated[
        int, typer.Option(min=1, help="Stop after this many epochs without gain.")
    ] = Options.patience,
    init: Annotated[
        str | None, typer.Option(help="Start from builtin, or a model's folder.")
    ] = None,
    valid: Annotated[
        Path | None, typer.Option(help="Validate on this corpus, and hold nothing out.")
    ] = None,
    seed: int = Options.seed,
    lang: LanguageOption = None,
    encoding: Encoding = None,
    env_file: EnvFile = None,
) -> None:
    """Train our Transformer on dialogue. Repeat the command to resume."""
    from nlp.device import pick_device
    from training.chat.presets import PRESETS
    from training.chat.trainer import train
    from training.team import join_team

    if preset not in PRESETS:
        raise OshaberiError(f"There is no preset {preset}. Choose from {', '.join(PRESETS)}.")
    options = Options(
        data=tuple(data),
        out=out,
        preset=preset,
        epochs=epochs,
        minutes=minutes,
        batch_size=batch_size,
        max_len=max_len,
        decay=decay,
        patience=patience,
        seed=seed,
        language=lang.code if lang else None,
        encoding=encoding,
        valid=valid,
        init=init,
    )
    with join_team(pick_device(load_config(env_file).device)) as team:
        start_logging(quiet=not team.leads)
        finished = train(options, team, _stop_signal().is_set)
    if not finished:
        log.info("Stopped, with a checkpoint. Repeat the command to go on.")
        raise typer.Exit(130)
    log.info("Done. Try it with: oshaberi chat --model %s", out)


@app.command()
def sentiment(
    data: Annotated[list[Path], typer.Argument(help="Labelled CSV, TSV or JSON Lines files.")],
    out: Annotated[Path, typer.Option(help="A new folder for the model.")],
    arch: Annotated[str, typer.Option(help="textcnn or bilstm.")] = SentimentOptions.arch,
    encoder: Annotated[
        bool, typer.Option(help="Also adapt the sentence encoder: more right, and slower.")
    ] = SentimentOptions.encoder,
    epochs: Annotated[int, typer.Option(min=1, help="At most.")] = SentimentOptions.epochs,
    encoder_epochs: Annotated[
        int, typer.Option(min=1, help="At most, for the encoder.")
    ] = SentimentOptions.encoder_epochs,
    patience: Annotated[
        int, typer.Option(min=1, help="Stop early after so many epochs without gain.")
    ] = SentimentOptions.patience,
    min_count: Annotated[
        int, typer.Option(min=1, help="Rarer words are unknown to the network.")
    ] = SentimentOptions.min_count,
    user_dict: Annotated[
        Path | None, typer.Option(help="Words for jieba to keep whole, one a line.")
    ] = None,
    emoticons: Annotated[
        bool, typer.Option(help="Whether the model reads emoji and emoticons.")
    ] = SentimentOptions.emoticons,
    balance: Annotated[
        bool, typer.Option(help="Take all labels as equally likely, and weigh small files up.")
    ] = SentimentOptions.balance,
    labels: Labels = None,
    text_column: TextColumn = None,
    label_column: LabelColumn = None,
    seed: int = SentimentOptions.seed,
    encoding: Encoding = None,
    as_json: Json = False,
    env_file: EnvFile = None,
) -> None:
    """Train a sentiment classifier, and measure it on texts that it has not seen."""
    from nlp.sentiment.words import ARCHITECTURES
    from training.sentiment.trainer import train

    if arch not in ARCHITECTURES:
        raise OshaberiError(f"There is no --arch {arch}. Choose {' or '.join(ARCHITECTURES)}.")
    options = SentimentOptions(
        data=tuple(data),
        out=out,
        layout=Layout(text_column, label_column, labels, encoding),
        arch=arch,
        encoder=encoder,
        epochs=epochs,
        encoder_epochs=encoder_epochs,
        patience=patience,
        min_count=min_count,
        user_dict=user_dict,
        emoticons=emoticons,
        balance=balance,
        seed=seed,
    )
    config = load_config(env_file)
    for file, figures in train(options, encoder_of(config), config.device).items():
        show_figures(file, figures, as_json, note=", held out")
    log.info("Done. Try it with: oshaberi sentiment --model %s", out)


@app.command()
def glove(
    data: Annotated[
        list[Path], typer.Argument(help="Text files, folders of them, or dialogue corpora.")
    ],
    out: Annotated[
        Path, typer.Option(help="The vectors, in word2vec format: binary if it ends in .bin.")
    ],
    dim: Annotated[int, typer.Option(help="Numbers a word.")] = GloveOptions.dim,
    window: Annotated[
        int, typer.Option(help="How far apart two words may be and still count.")
    ] = GloveOptions.window,
    min_count: Annotated[
        int | None, typer.Option(help="Leave out rarer words; by default, by corpus size.")
    ] = None,
    epochs: int = GloveOptions.epochs,
    seed: int = GloveOptions.seed,
    lang: LanguageOption = None,
    encoding: Encoding = None,
    env_file: EnvFile = None,
) -> None:
    """Train GloVe word vectors."""
    from nlp.device import pick_device
    from training.glove.trainer import train

    options = GloveOptions(
        data=tuple(data),
        out=out,
        dim=dim,
        window=window,
        min_count=min_count,
        epochs=epochs,
        seed=seed,
        language=lang.code if lang else None,
        encoding=encoding,
    )
    train(options, pick_device(load_config(env_file).device))
    log.info("Done. Try it with: oshaberi vectors similar WORD --vectors %s", out)


def _stop_signal() -> threading.Event:
    """Set by Ctrl-C or SIGTERM, to stop between steps. A second Ctrl-C stops at once."""
    stop = threading.Event()

    def ask(*_: object) -> None:
        stop.set()
        log.info("Stopping after the next step. Ctrl-C again stops now.")
        signal.signal(signal.SIGINT, signal.default_int_handler)

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, ask)
    return stop
