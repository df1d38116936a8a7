"""Refits the labelled sums from a user's own labelled pictures (docs/orientation-model.md)."""

import zipfile
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from analytics.errors import InputError
from analytics.importers.tables import Column, Table, read_table
from analytics.media.pictures import read_picture
from fformation import directions
from fformation.features import LabelledSums
from fformation.orientation.hog import HogFeatures
from fformation.orientation.network import NetworkFeatures
from fformation.orientation.sums import fit_regressor

BOX = ("left", "top", "width", "height")
COLUMNS = [
    Column("file", "text"),
    Column("body_view_deg", required=False, allow_blank=True),
    Column("head_view_deg", required=False, allow_blank=True),
    Column("person", "text", required=False),
    *(Column(name, required=False) for name in BOX),
]
FEWEST_LABELS = 10  # two for each fold
FOLDS = 5  # each fit then sees four fifths of the labels
# The shipped sums always keep a share: they cover views that the user's pictures may lack.
SHARES = (0.0, 0.1, 0.25, 0.5, 0.75, 0.9)


@dataclass(frozen=True)
class Refit:
    """One part's new sums. The errors are means over pictures held out from the fit."""

    sums: LabelledSums
    label_count: int = 0
    share: float = 0.0  # of the user's pictures in the sums
    error_before_deg: float = np.nan
    error_after_deg: float = np.nan

    @property
    def summary(self) -> str:
        if not self.label_count:
            return "no labels, so the shipped sums are kept."
        before = f"{self.label_count} labels, mean error {self.error_before_deg:.1f} degrees"
        if not self.share:
            return f"{before}. Refitting did not lower it, so the shipped sums are kept."
        return (
            f"{before} before and {self.error_after_deg:.1f} after (cross-validated). "
            f"Your pictures make up {self.share:.0%} of the sums."
        )


def read_labels(path: Path, heads_only: bool) -> Table:
    table = read_table(path, COLUMNS)
    names = [name for name in ("body_view_deg", "head_view_deg") if name in table]
    if not len(table) or not names:
        raise InputError(f"{path} has no angles; fill in a column body_view_deg or head_view_deg.")
    if heads_only and "body_view_deg" in table:
        raise InputError(f"{path} has body angles, but --heads says the pictures show only heads.")
    if 0 < len(missing := [name for name in BOX if name not in table]) < len(BOX):
        raise InputError(f"{path} has only part of a box; add the column {missing[0]}.")
    for name in names:
        _check_angles(table, name)
    return table


def _check_angles(table: Table, name: str) -> None:
    sizes = abs(table[name])
    if (count := np.isfinite(sizes).sum()) < FEWEST_LABELS:
        raise InputError(f"{table.path} has {count} of {name}; label at least {FEWEST_LABELS}.")
    if (sizes > 360).any():
        raise InputError(f"{table.locate(np.nanargmax(sizes).item())}: {name} is beyond 360.")
    if 0 < np.nanmax(sizes) <= directions.COUNT:
        raise InputError(f"{table.path}: {name} looks like radians or classes; give degrees.")


def read_pictures(table: Table, images: Path) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Each row's RGB picture and box. `images` is a folder or a zip file."""
    if not images.is_dir() and not zipfile.is_zipfile(images):
        raise InputError(f"{images} is neither a folder nor a zip file of pictures.")
    root = images if images.is_dir() else zipfile.Path(images)
    for row, name in enumerate(table["file"]):
        if row == 0 or name != table["file"][row - 1]:
            image = _decode(root / name.replace("\\", "/"), table.locate(row))
        size = np.array(image.shape[1::-1], float)
        box = np.array([table[side][row] for side in BOX]) if "left" in table else np.r_[0, 0, size]
        shown = np.minimum(box[:2] + box[2:], size) - box[:2].clip(0)
        if (shown < 4).any():
            raise InputError(
                f"{table.locate(row)}: the box covers next to nothing of {name}; "
                "give left, top, width and height in pixels."
            )
        yield image, box


def _decode(file: Path | zipfile.Path, where: str) -> np.ndarray:
    if not file.is_file():
        raise FileNotFoundError(f"{where}: there is no {file}; name its folder with --images.")
    try:
        return read_picture(file)
    except (zipfile.BadZipFile, zlib.error, RuntimeError) as error:
        raise InputError(f"{where}: {file} cannot be unpacked ({error}).") from None
    except ValueError as error:
        raise InputError(f"{where}: {error}") from None


def describe(
    pictures: Iterable[tuple[np.ndarray, np.ndarray]],
    extractor: NetworkFeatures | HogFeatures,
    heads_only: bool,
) -> dict[str, np.ndarray]:
    """Each part's features (n, 2, d): of every picture, and of its mirror image."""
    found: dict[str, list[np.ndarray]] = {"head": []} if heads_only else {"body": [], "head": []}
    for image, box in pictures:
        mirrored_box = np.r_[image.shape[1] - box[0] - box[2], box[1:]]
        for view, place in (image, box), (cv2.flip(image, 1), mirrored_box):
            if heads_only:
                found["head"].append(extractor.describe_heads(view, place[None]))
            else:
                features = extractor.extract(view, place[None])
                found["body"].append(features.body)
                found["head"].append(features.head)
    return {part: np.reshape(rows, (len(rows) // 2, 2, -1)) for part, rows in found.items()}


def refit(table: Table, part: str, features: dict[str, np.ndarray], shipped: LabelledSums) -> Refit:
    """Mixes the user's sums with the shipped ones, in the share that cross-validates best."""
    name = f"{part}_view_deg"
    if name not in table:
        return Refit(shipped)
    known = np.isfinite(table[name])
    rows, degrees = features[part][known], table[name][known]
    check_convention(directions.decode(rows[:, 0] @ fit_regressor(shipped).T), degrees, name)
    folds = _assign_folds(table["person"][known] if "person" in table else None, len(rows))
    errors = np.zeros((len(SHARES), len(rows)))
    for fold in np.unique(folds):
        held_out = folds == fold
        own = _sum_up(rows[~held_out], degrees[~held_out])
        for errors_at_share, share in zip(errors, SHARES, strict=True):
            scores = rows[held_out, 0] @ fit_regressor(_mix(shipped, own, share)).T
            found = directions.decode(scores)
            errors_at_share[held_out] = directions.compute_error(found, degrees[held_out])
    best = errors.mean(1).argmin()
    sums = _mix(shipped, _sum_up(rows, degrees), SHARES[best])
    return Refit(sums, len(rows), SHARES[best], errors[0].mean(), errors[best].mean())


def check_convention(found: np.ndarray, labels: np.ndarray, name: str) -> None:
    """Labels that count from another side, or the other way round, would spoil every angle."""
    errors = {
        f"{offset} {'+' if sign > 0 else '-'} angle": directions.compute_error(
            found, offset + sign * labels
        ).mean()
        for offset in (0, 90, 180, 270)
        for sign in (1, -1)
    }
    best = min(errors, key=errors.__getitem__)
    if errors["0 + angle"] > max(60, 1.5 * errors[best]):
        raise InputError(
            f"{name} seems to follow another convention: the pictures fit '{best}' far better. "
            "Use 0 for facing the camera, 90 for the picture's right, 180 away and 270 left."
        )


def _assign_folds(people: np.ndarray | None, count: int) -> np.ndarray:
    """By person, or else in runs of rows, since neighbouring rows often show the same one."""
    if people is not None and len(set(people)) > 1:
        return np.unique(people, return_inverse=True)[1] % FOLDS
    return np.arange(count) * FOLDS // count


def _sum_up(rows: np.ndarray, degrees: np.ndarray) -> LabelledSums:
    with_mirrored = np.stack([degrees, -degrees], axis=1)
    return LabelledSums.from_samples(np.concatenate(rows), with_mirrored.ravel())


def _mix(shipped: LabelledSums, own: LabelledSums, share: float) -> LabelledSums:
    return LabelledSums(
        (1 - share) * shipped.gram + share * own.gram,
        (1 - share) * shipped.targets + share * own.targets,
        shipped.count + (own.count if share else 0),
    )
