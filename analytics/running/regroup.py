"""A new run from a stored one's people, with other grouping, calibration, zones or start."""

import shutil
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa

from analytics.annotations.corrections import copy_corrections
from analytics.annotations.names import NAMES_FILE
from analytics.errors import RunError, SettingsError
from analytics.pipeline.floor import FloorStages
from analytics.pipeline.relocation import Relocation, SameFloor
from analytics.running.used_settings import describe_settings, list_differences, recall_settings
from analytics.settings import Settings
from analytics.sources.plan import read_source_settings
from analytics.store.clock import rewrite_timestamps
from analytics.store.info import SourceInfo
from analytics.store.rows import FrameResult, from_tables, to_tables
from analytics.store.run import Run
from analytics.store.schema import BOX_COLUMNS, EXTRA_SCHEMAS
from analytics.store.writer import FRAMES_PER_COMMIT, SourceWriter
from fformation.grouping.affinity import compute_checksum
from trackers.camera import outside_masks

_MOUNTING = "ground_points", "intrinsics", "field_of_view_deg", "height_m", "tilt_deg"
_CALIBRATION = {f"camera.{name}" for name in (*_MOUNTING, "person_height_m", "picture_size")}
_APPLICABLE = "grouping.", "camera.", "recording.start", "recording.time_zone"


def regroup_run(
    source_run: Path,
    out: Path,
    settings: Settings,
    change: Callable[[Settings], Settings] = lambda settings: settings,
    on_frames: Callable[[int], object] = lambda count: None,
) -> Run:
    """Settings that are not given stay as each source had them. `change` has the last word."""
    old = Run.open(source_run)
    Run.check_unused(out)
    if out.resolve().is_relative_to(source_run.resolve()):
        raise RunError(f"{out} is inside the run that it is made from: choose another folder.")
    infos, shortfalls = old.sources(), old.find_shortfalls()
    if not infos:
        raise RunError(f"{source_run} holds no source yet.")
    own = [_choose_settings(info, settings, change) for info in infos]
    if len(infos) > 1 and change(settings).camera.ground_points:
        raise SettingsError(
            f"{source_run} has {len(infos)} sources, and ground points are one camera's: give "
            "each its own under [sources.NAME] in --config."
        )
    relocations = [_plan_relocation(*each) for each in zip(infos, own, strict=True)]
    with _whole_or_nothing(out):
        new = Run.create(out, [name for name in old.list_tables() if name in EXTRA_SCHEMAS])
        for info, chosen, relocation in zip(infos, own, relocations, strict=True):
            update = {
                **describe_settings(chosen),
                "models": info.models | {"affinity": compute_checksum()},
                "finished": False,
                "finished_bytes": info.finished_bytes if info.finished else None,
                "inherited_shortfalls": [
                    f"In {source_run.name}: {s}" for s in shortfalls[info.name]
                ],
                "removed_before": None,
            }
            with SourceWriter(new, info.model_copy(update=update)) as writer:
                _write_source(old, info, writer, chosen, relocation, on_frames)
        copy_corrections(source_run, out)
        if (source_run / NAMES_FILE).is_file():
            shutil.copyfile(source_run / NAMES_FILE, out / NAMES_FILE)
    return new


@contextmanager
def _whole_or_nothing(out: Path) -> Iterator[None]:
    """Nothing carries a regrouping on, so one that fails leaves its folder free for the next."""
    before = set(out.iterdir()) if out.exists() else None
    try:
        yield
    except BaseException:
        for path in set(out.glob("*")) - before if before is not None else {out}:
            shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)
        raise


def _choose_settings(
    info: SourceInfo, settings: Settings, change: Callable[[Settings], Settings]
) -> Settings:
    if info.name in settings.sources:
        settings = read_source_settings(settings, info.name)
    given = change(settings)
    chosen = recall_settings(info, given)
    asked = set(describe_settings(given)["given_settings"]) & list_differences(info, chosen).keys()
    if info.is_live:  # its lags were shortened for the sake of events
        chosen = chosen.replace(grouping={"lag_s": given.grouping.lag_s})
    if all(mask in chosen.camera.masks for mask in recall_settings(info, Settings()).camera.masks):
        asked.discard("camera.masks")  # added ones only take people away
    if others := sorted(k for k in asked if not k.startswith(_APPLICABLE) or k == "camera.masks"):
        raise SettingsError(
            f"{others[0]} differs from what '{info.name}' used, and needs the pictures: give it to "
            f"`fformation run VIDEO --detections RUN` instead."
        )
    # These are in the metres of the old calibration, which stay only if they were the user's.
    was_measured = any(known["method"] == "ground_points" for known in info.calibrations)
    is_same_floor = not asked & _CALIBRATION or was_measured
    for name, before in {"zones": info.zones, "tables": chosen.camera.tables}.items():
        if f"camera.{name}" not in describe_settings(given)["given_settings"]:
            chosen = chosen.replace(camera={name: before if is_same_floor else {}})
    return chosen


def _plan_relocation(info: SourceInfo, settings: Settings) -> Relocation | SameFloor:
    given = set(describe_settings(settings)["given_settings"])
    before = info.settings.get("camera")
    differing = list_differences(info, settings).keys() if before else given
    if not given & differing & _CALIBRATION:
        return SameFloor(settings.camera, info)
    if info.picture_size is None:
        raise SettingsError(f"'{info.name}' has no boxes, so no calibration applies to it.")
    return Relocation(settings.camera, info)


def _write_source(
    old: Run,
    info: SourceInfo,
    writer: SourceWriter,
    settings: Settings,
    relocation: Relocation | SameFloor,
    on_frames: Callable[[int], object],
) -> None:
    copied: deque[Mapping[str, pa.Table]] = deque()

    def read() -> Iterator[FrameResult]:
        for tables in old.read_stretches(info.number):
            copied.append(
                {n: t for n, t in tables.items() if n == "detections" or n in EXTRA_SCHEMAS}
            )
            people = _leave_out_masked(tables["people"], info, settings)
            yield from from_tables(tables["frames"], people, info.id_offset)

    floor, last_person_id = FloorStages(settings.grouping), info.last_person_id
    results = floor.group_all(relocation.place_all(read()))
    while (batch := list(islice(results, FRAMES_PER_COMMIT))) or copied:
        tables = to_tables(info.name, batch, info.id_offset)
        if copied:
            tables |= {name: pa.concat_tables(each[name] for each in copied) for name in copied[0]}
            copied.clear()
        writer.commit(tables)
        ids = [int(frame.people["person_id"].max(initial=0)) for frame in batch]
        last_person_id = max([last_person_id, *ids])
        on_frames(len(batch))
    writer.seal()
    if (start := settings.recording.start_utc) and start != info.started:
        rewrite_timestamps(writer, {0: start})
    writer.update_info(
        **relocation.describe(),
        last_person_id=last_person_id,
        last_group_id=floor.state.grouper.identities.next_id - 1,
        finished=not info.is_live,
    )


def _leave_out_masked(people: pa.Table, info: SourceInfo, settings: Settings) -> pa.Table:
    if "camera.masks" not in list_differences(info, settings) or not info.picture_size:
        return people
    masks = settings.camera.scale_to(info.picture_size).masks
    boxes = np.column_stack([people[name].to_numpy() for name in BOX_COLUMNS])
    batches = np.array_split(boxes, len(boxes) // FRAMES_PER_COMMIT + 1)  # each box is 26 probes
    return people.filter(np.concatenate([outside_masks(batch, masks) for batch in batches]))
