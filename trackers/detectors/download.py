"""Fetching model files once, and keeping them."""

import hashlib
from pathlib import Path

from trackers.errors import DetectorError


def compute_checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def fetch(
    repository: str, name: str, folder: Path, checksum: str | None = None, revision: str = "main"
) -> Path:
    """A Hugging Face file, kept at `folder/repository/name`. Offline once it is there."""
    path = folder / repository / name
    if not path.is_file():
        _download(repository, name, revision, path)
    if checksum is not None and compute_checksum(path) != checksum:
        raise DetectorError(
            f"{path} is damaged or is another file (its SHA-256 should be {checksum}): "
            "delete it and run again."
        )
    return path


def _download(repository: str, name: str, revision: str, path: Path) -> None:
    # Imported here because it is slow, and needed only once.
    from huggingface_hub import hf_hub_download

    try:
        hf_hub_download(
            repository, name, revision=revision, local_dir=path.parents[name.count("/")]
        )
    except Exception as error:  # The client raises its HTTP library's errors as well as its own.
        raise OSError(
            f"could not download the detector ({type(error).__name__}). Fetch "
            f"https://huggingface.co/{repository}/resolve/{revision}/{name} some other way and "
            f"save it as {path}, or as FOLDER/{repository}/{name} and pass --model-dir FOLDER."
        ) from error
