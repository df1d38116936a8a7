"""Corrections and names, saved at once, with one history for every tab."""

import importlib
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from analytics.annotations import Correction, Corrections
from analytics.annotations.describe import tabulate
from analytics.annotations.names import clean_name
from analytics.errors import CorrectionError, InputError, QueryError
from analytics.queries import Study
from analytics.queries.episode_edits import plan_correction
from analytics.queries.episodes import chains, episodes
from analytics.queries.groups import pieces
from analytics.queries.presence import check_names
from analytics.queries.tracks import tracks
from analytics.web import names_file
from analytics.web.workspace import Workspace

Text = Annotated[str, Field(max_length=200)]
_SLOW_TO_IMPORT = "analytics.annotations.edits", "analytics.outputs.export", "fformation.grouping"
_MARGIN_S = 10  # round a group's life, to see whether its episode goes on under another id


@dataclass(frozen=True)
class Edit:
    label: str
    make: Callable[[], object]
    take_back: Callable[[], object]


class Editing:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._lock = workspace, threading.RLock()
        self._corrections = Corrections(workspace.run.path)
        self._done: list[Edit] = []
        self._undone: list[Edit] = []

    def describe_history(self) -> dict:
        last = self._done[-1] if self._done else self._recall()
        return {
            "undo": last and last.label,
            "redo": self._undone[-1].label if self._undone else None,
        }

    def prepare(self, source: str) -> None:
        """Does beforehand what would make a first correction slow."""
        for module in _SLOW_TO_IMPORT:
            importlib.import_module(module)
        rows = self._workspace.get_source(source)
        for table in ("people", "groups") if rows.info.finished else ():
            rows.find_lifetimes(table)

    def list_corrections(self) -> list[dict]:
        study = self._workspace.study
        return tabulate(study.get_corrections(next(iter(study.runs))).lines).to_pylist()

    def correct(
        self,
        source: str,
        action: str,
        tracks: tuple[int, ...] = (),
        group: tuple[int, float] | None = None,
        from_s: float | None = None,
        to_s: float | None = None,
        kind: str = "",
        note: Text = "",
        near: tuple[float, float] | None = None,
    ) -> str:
        """`group` is an episode's group id at a time. `near` is the span of the page's timeline."""
        with self._lock:
            self._workspace.refresh()
            if group is None:
                planned = [Correction(action, tracks, None, from_s, to_s, kind, source, note)]
            else:
                with self._find_episode(source, *group, near) as (study, number):
                    planned = plan_correction(study, action, tracks, number, from_s, to_s, "", note)
            edit = self._to_edit(planned)
            return self.apply(edit, source if "track" in action else None)

    def remove(self, number: int) -> str:
        """Takes back one correction, however long ago it was made."""
        with self._lock:
            self._workspace.refresh()
            if not (edit := self._recall(number)):
                raise CorrectionError(f"there is no correction {number} that can be read.")
            return self.apply(Edit(f"take back {edit.label}", edit.take_back, edit.make))

    def name(
        self,
        source: str,
        track: int,
        at: float,
        name: Text,
        role: Text = "",
        from_here: bool = False,
        instead_of: Text = "",
    ) -> str:
        """With `instead_of`, every track that bears that name gets the new one."""
        new = {"name": clean_name(name, "the name"), "role": clean_name(role, "the role")}

        def change(rows: list[dict]) -> list[dict]:
            if instead_of:
                rows = [row | new if row["name"] == instead_of else row for row in rows]
            own = [row for row in rows if row["person_id"] == track]
            named = names_file.name_track(own, new | {"person_id": track}, at, from_here)
            return [row for row in rows if row["person_id"] != track] + named

        label = f"name track {track} {new['name'] or new['role']}"
        return self.change_names(
            label if any(new.values()) else f"unname track {track}", change, source
        )

    def change_names(
        self, label: str, change: Callable[[list[dict]], list[dict]], source: str | None = None
    ) -> str:
        """`change` gets this run's rows of the names file."""
        path, [run] = self._workspace.names_path, self._workspace.study.runs

        def exchange(old: list[dict], new: list[dict]) -> None:
            gone = {_identify(row) for row in old}
            kept = [row for row in self._workspace.read_names() if _identify(row) not in gone]
            names_file.write_rows(path, sorted(kept + new, key=lambda row: row["person_id"]))

        with self._lock:
            rows = self._workspace.read_names()
            before = [row for row in rows if row.get("run") in (None, "", run)]
            after = change(before)
            if any(row.get("run") for row in rows):
                after = [row | {"run": row.get("run") or run} for row in after]
            known = [{_identify(row) for row in each} for each in (before, after)]
            old = [row for row in before if _identify(row) not in known[1]]
            new = [row for row in after if _identify(row) not in known[0]]
            edit = Edit(label, lambda: exchange(old, new), lambda: exchange(new, old))
            return self.apply(edit, source)

    def apply(self, edit: Edit, source: str | None = None) -> str:
        """It is taken back if it would put one name of `source` in two places."""
        with self._lock:
            self._run(edit.make)
            try:
                if source:
                    self._check_names(source)
            except (InputError, QueryError):
                self._run(edit.take_back)
                raise
            self._done.append(edit)
            self._undone.clear()
            return edit.label

    def undo(self) -> str:
        with self._lock:
            self._workspace.refresh()
            if not (edit := self._done.pop() if self._done else self._recall()):
                raise CorrectionError("there is nothing to undo.")
            self._run(edit.take_back)
            self._undone.append(edit)
            return edit.label

    def redo(self) -> str:
        with self._lock:
            if not self._undone:
                raise CorrectionError("there is nothing to redo.")
            edit = self._undone.pop()
            self._run(edit.make)
            self._done.append(edit)
            return edit.label

    def _run(self, step: Callable[[], object]) -> None:
        try:
            step()
        finally:
            self._workspace.reread_edits()

    def _to_edit(self, corrections: list[Correction]) -> Edit:
        first = corrections[0]
        label = " ".join([first.action.replace("_", " "), ", ".join(map(str, first.tracks))])

        def make() -> None:
            corrections[:] = self._corrections.add(*corrections)

        def take_back() -> None:
            self._corrections.undo(*(c.number for c in corrections if c.number))

        return Edit(label.strip(), make, take_back)

    def _recall(self, number: int | None = None) -> Edit | None:
        """A stored correction, or else the last: what is left of the history after a restart."""
        study = self._workspace.study
        lines = study.get_corrections(next(iter(study.runs))).lines
        stored = [line.correction for line in lines if line.correction]
        own = [c for c in stored if c.number == number] if number else stored[-1:]
        return self._to_edit(own) if own else None

    @contextmanager
    def _find_episode(
        self, source: str, group_id: int, at: float, near: tuple[float, float] | None
    ) -> Iterator[tuple[Study, int]]:
        """A study that holds the whole episode, and its number there."""
        reel = self._workspace.get_reel(source)
        # Most episodes are one stored group's life, and `near` has been worked out already.
        lives = reel.source.find_lifetimes("groups") if reel.source.info.finished else {}
        first_s, last_s = lives.get(group_id, (at, at))
        start_s, end_s = min(first_s, at) - _MARGIN_S, max(last_s, at) + _MARGIN_S
        if near and near[0] <= min(first_s, at) and max(last_s, at) <= near[1]:
            start_s, end_s = near
        while True:
            with self._workspace.excerpt(source, start_s, end_s) as study:
                found = study.db.sql(f"""
                    SELECT episode, e.start_s, e.end_s
                    FROM {pieces(study)} p JOIN {chains(study)} USING (piece)
                    JOIN {episodes(study)} e USING (chain)
                    WHERE p.group_id = {group_id} AND {at!r} BETWEEN p.start_s AND p.end_s
                    ORDER BY p.start_s DESC""").fetchall()
                if not found:
                    raise CorrectionError("that group is no longer there: it was just changed.")
                episode, first_s, last_s = found[0]
                before_s, after_s = reel.find(first_s).previous_s, reel.span_s[1]
                is_open = (before_s is not None and before_s < start_s), end_s < last_s <= after_s
                if not any(is_open) or not reel.is_timed:
                    yield study, episode
                    return
            reach_s = end_s - start_s
            start_s, end_s = start_s - reach_s * is_open[0], end_s + reach_s * is_open[1]

    def _check_names(self, source: str) -> None:
        """Only where tracks of one name overlap, which takes no reading of the whole run."""
        if not self._workspace.names_path.exists():
            return
        with self._workspace.excerpt(source, 0, 0) as study:
            overlaps = study.db.sql(f"""
                SELECT greatest(a.from_s, b.from_s) AS from_s, least(a.to_s, b.to_s) AS to_s
                FROM {tracks(study)} a JOIN {tracks(study)} b USING (who)
                WHERE a.stored_id < b.stored_id AND a.from_s < b.to_s AND b.from_s < a.to_s""")
            found = overlaps.fetchall()
        for from_s, to_s in found:
            with self._workspace.excerpt(source, from_s, to_s) as study:
                check_names(study)


def _identify(row: dict) -> frozenset:
    return frozenset((key, value) for key, value in row.items() if value not in (None, ""))
