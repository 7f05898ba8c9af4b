"""From a model's name (`builtin`, a folder, a Hugging Face id or a URL) to a model that answers.

Importing torch takes seconds, so it waits until a model is loaded.
"""

import threading
import traceback
from collections.abc import Sequence
from pathlib import Path

from nlp.chat.model import ChatModel, NoRoomError, Server, is_server, shown
from nlp.errors import OshaberiError, first_line
from nlp.fetch import model_folder
from nlp.memory import is_out_of_memory, release_freed_memory, use_huge_pages
from nlp.text.language import Language

BUILTIN = "builtin"
_BUILTIN_FOLDER = Path(__file__).parent / BUILTIN
_one_at_a_time = threading.Lock()  # or two models would each count on the same free memory


def locate(name: str, language: Language, *, download: bool = True) -> Path:
    if is_server(name):
        raise OshaberiError(f"{shown(name)} is a server. This needs a model on this machine.")
    return _BUILTIN_FOLDER / language if name == BUILTIN else model_folder(name, download=download)


def load(
    name: str,
    language: Language,
    device_name: str,
    *,
    download: bool = True,
    also: Sequence[Language] = (),
    cache: Path | None = None,
    server: Server | None = None,
) -> ChatModel:
    """`also` is the other languages that it will serve, and `cache` a folder to keep notes in."""
    if is_server(name):
        from nlp.chat.server import ServerChat

        return ServerChat(name, server or Server())

    from nlp.chat.transformer.chat import TransformerChat
    from nlp.chat.transformer.folder import VOCABULARY, Trained
    from nlp.device import pick_device

    folder, device = locate(name, language, download=download), pick_device(device_name)
    if name == BUILTIN or (folder / VOCABULARY).exists():
        trained = Trained.load(folder)
        trained.network.to(device)
        return TransformerChat(trained)

    from nlp.chat.checkpoint import Checkpoint
    from nlp.chat.hub import HubChat

    try:
        checkpoint = Checkpoint(folder, download=download)
        with _one_at_a_time:
            model = HubChat(name, checkpoint, device, sorted({language, *also}), cache)
    except OshaberiError:
        raise
    except Exception as error:  # transformers has no common base for "not a usable model"
        traceback.clear_frames(error.__traceback__)  # they hold what was loaded so far
        raise (NoRoomError if is_out_of_memory(error) else OshaberiError)(
            f"{name} does not load ({first_line(error)}). "
            "Choose a chat model with safetensors weights that fits this machine."
        ) from error
    finally:
        release_freed_memory()
    use_huge_pages()
    return model


def with_stand_in(name: str, error: Exception) -> str:
    """Why a model is not answering, and what answers in its place."""
    return str(error) if name == BUILTIN else f"{error} Until then, {BUILTIN} answers."
