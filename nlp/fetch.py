"""From a model's name, a folder or a Hugging Face id, to its files on this machine."""

from pathlib import Path

import regex

from nlp.errors import OshaberiError, first_line

ADAPTER_CONFIG = "adapter_config.json"

_HUB_ID = regex.compile(r"\w+([.-]\w+)*/\w+([.-]\w+)*(?<!\.git)", regex.ASCII)
_HUB_FILES = ["*.json", "*.safetensors", "*.jinja", "*.txt", "*.model"]  # no code, no pickles


def model_folder(name: str, *, download: bool = True) -> Path:
    """The model's folder, fetched from the hub first if it must be and may be."""
    folder = Path(name).expanduser()
    if (folder / "config.json").is_file() or (folder / ADAPTER_CONFIG).is_file():
        return folder
    if folder.exists() or not _HUB_ID.fullmatch(name):
        raise OshaberiError(
            f"There is no model at {name}. Give a model's folder, or a Hugging Face id."
        )
    return _from_hub(name, download=download)


def _from_hub(name: str, *, download: bool) -> Path:
    from huggingface_hub import snapshot_download

    def snapshot(*, local: bool) -> Path:
        return Path(snapshot_download(name, allow_patterns=_HUB_FILES, local_files_only=local))

    try:
        return snapshot(local=True)
    except OSError as error:
        if not download:
            raise OshaberiError(f"{name} is not downloaded. Run `oshaberi setup`.") from error
    try:
        return snapshot(local=False)
    except Exception as error:  # the hub's own errors, and those of whichever HTTP client it uses
        raise OshaberiError(
            f"{name} is not a folder here and could not be downloaded ({first_line(error)}). "
            "Check the name and the connection to huggingface.co."
        ) from error
