"""A blind check as it is kept with its run: the moments, a person's answers, and the scores."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

from filelock import FileLock
from pydantic import BaseModel, ValidationError

from analytics.errors import RunError
from analytics.store.files import write_atomically
from analytics.store.guard import CHECKS_FOLDER


class ShownPerson(BaseModel):
    stored_id: int
    box: tuple[float, float, float, float]  # left, top, width, height


class CheckMoment(BaseModel):
    frame: int
    time_s: float
    file: str
    file_frame: int
    people: dict[str, ShownPerson]  # by the letter shown, from left to right
    groups: list[list[str]] | None = None  # the answer; "?" is someone with no letter
    skipped: bool = False  # the person could not tell


class CheckResult(BaseModel):
    made: datetime
    moments: int  # answered, and scored
    skipped: int
    kind: str  # of the groups scored
    corrections: int  # that the run had then
    scores: dict[str, float | None]  # as `Agreement.to_dict` gives them


class BlindCheck(BaseModel):
    source: str
    number: int  # the source's
    moments: list[CheckMoment]  # none, once their rows have been pruned
    result: CheckResult | None = None


def read_check(run: Path, number: int) -> BlindCheck | None:
    """The check of the source with this number, if one was drawn."""
    path = _locate(run, number)
    return _read(path) if path.exists() else None


def save_check(run: Path, check: BlindCheck) -> None:
    with write_atomically(_locate(run, check.number)) as file:
        file.write(check.model_dump_json(indent=1).encode())


@contextmanager
def changing_checks(run: Path) -> Iterator[None]:
    """To be held from reading a check to saving it, so that two writers lose no answers."""
    if (run / CHECKS_FOLDER).is_symlink():
        raise RunError(f"{run / CHECKS_FOLDER} is a link to somewhere else: remove it.")
    (run / CHECKS_FOLDER).mkdir(exist_ok=True)
    with FileLock(run / CHECKS_FOLDER / ".lock"):
        yield


def describe_check(run: Path, source: str | None = None) -> str | None:
    """Sentences for a methods paragraph, on each source (or this one) whose check was scored."""
    checks = [_read(path) for path in sorted((run / CHECKS_FOLDER).glob("[0-9]*.json"))]
    sentences = [
        _describe(check.result, f" of {check.source!r}" if len(checks) > 1 and not source else "")
        for check in checks
        if check.result and source in (None, check.source)
    ]
    return " ".join(sentences) or None


def _describe(result: CheckResult, of_source: str) -> str:
    def tell(name: str) -> str:
        value, low, high = (result.scores.get(name + end) for end in ("", "_low", "_high"))
        interval = "" if low is None or high is None else f" (95% CI {low:.2f} to {high:.2f})"
        return "undefined" if value is None else f"{value:.2f}{interval}"

    skipped = f", leaving out {result.skipped} more as unclear" if result.skipped else ""
    corrected = f"after {result.corrections} corrections" if result.corrections else "uncorrected"
    return (
        f"A person coded the groups in {result.moments} randomly drawn stills{of_source} that did "
        f"not show the results{skipped}. For whether two people were together, the results "
        f"({corrected}) agreed with them at Cohen's kappa {tell('kappa')} and F1 "
        f"{tell('f1_pairs')}; time together was {tell('pair_minutes_ratio')} times theirs."
    )


def _locate(run: Path, number: int) -> Path:
    return run / CHECKS_FOLDER / f"{number:06d}.json"


def _read(path: Path) -> BlindCheck:
    try:
        return BlindCheck.model_validate_json(path.read_bytes())
    except ValidationError:
        raise RunError(f"{path} is damaged: delete it, and draw the check again.") from None
