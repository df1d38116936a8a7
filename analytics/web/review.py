"""The queue: proposed names and found groups, the most doubtful first."""

import json
from collections import defaultdict

from analytics.errors import RunError
from analytics.store.files import write_atomically
from analytics.store.source_rows import TIME, SourceRows
from analytics.web import names_file
from analytics.web.editing import Edit, Editing
from analytics.web.tasks import Progress, Tasks
from analytics.web.workspace import REVIEWED_FILE, Workspace

MOST_ITEMS = 200  # an hour's work; more follow as these are settled


class Review:
    def __init__(self, workspace: Workspace, editing: Editing, tasks: Tasks) -> None:
        self._workspace, self._editing, self._tasks = workspace, editing, tasks
        self._path = workspace.run.path / REVIEWED_FILE
        self._groups: dict[str, tuple[SourceRows, list[dict]]] = {}

    def list_doubts(self, source: str) -> dict:
        self._workspace.refresh()
        rows = self._workspace.get_source(source)
        corrected = {line["group_id"] for line in self._editing.list_corrections()}
        settled = self._read_settled() | corrected
        groups = [group for group in self._list_groups(rows) if group["group_id"] not in settled]
        doubts = sorted(groups + self._list_links(rows), key=lambda doubt: doubt["confidence"])
        return {"count": len(doubts), "doubts": doubts[:MOST_ITEMS]}

    def confirm_group(self, group_id: int) -> str:
        def save(settled: set[int]) -> None:
            with write_atomically(self._path) as file:
                file.write(json.dumps({"groups": sorted(settled)}).encode())

        edit = Edit(
            f"confirm group {group_id}",
            lambda: save(self._read_settled() | {group_id}),
            lambda: save(self._read_settled() - {group_id}),
        )
        return self._editing.apply(edit)

    def propose_names(self, source: str, people: int | None = None, returns: bool = False) -> None:
        """For the tracks that the user has not named. Earlier proposals are replaced."""

        def work(advance: Progress) -> str:
            from analytics.outputs.link import propose_links  # slow to import

            study = self._workspace.study.narrow(source=source)
            proposed = propose_links(study, people, returns, self._workspace.video, advance)
            tracks = set(proposed["person_id"].to_pylist())

            def change(rows: list[dict]) -> list[dict]:
                kept = [r for r in rows if r["confidence"] is None or r["person_id"] not in tracks]
                named, taken = ({row[key] for row in kept} for key in ("person_id", "name"))
                new = [row | {"role": ""} for row in proposed.to_pylist()]
                for row in new:
                    while row["name"] in taken:  # or they would become someone who was confirmed
                        row["name"] += "'"
                return kept + [row for row in new if row["person_id"] not in named]

            self._editing.change_names("propose names", change, source)
            return f"{len(tracks):,} tracks show {len(proposed['name'].unique()):,} people."

        self._tasks.start("Proposing who is who", work)

    def _read_settled(self) -> set[int]:
        try:
            return set(json.loads(self._path.read_bytes())["groups"])
        except FileNotFoundError:
            return set()
        except (ValueError, LookupError, TypeError):
            raise RunError(f"{self._path} is damaged: delete it.") from None

    def _list_groups(self, source: SourceRows) -> list[dict]:
        """As they were found, each at its middle."""
        known = self._groups.get(source.info.name)
        if not known or known[0] is not source:
            groups = source.fetch(f"""
                SELECT group_id, avg(confidence) AS confidence, min({TIME})::DOUBLE AS from_s,
                       max({TIME})::DOUBLE AS to_s, avg({TIME}) AS at, mode(size) AS size
                FROM {source.rows("groups")} WHERE kind = 'formation' AND confidence IS NOT NULL
                GROUP BY ALL ORDER BY group_id""")
            known = self._groups[source.info.name] = source, groups.to_pylist()
        return known[1]

    def _list_links(self, source: SourceRows) -> list[dict]:
        """`other` is the surest other sighting under the same name, to compare with."""
        rows = self._workspace.read_names()
        if all(row["confidence"] is None for row in rows):
            return []
        lives, edits = source.find_lifetimes("people"), self._workspace.study.get_edits(source)
        by_name = defaultdict(list)
        for row in (row for row in rows if row.get("run") in (None, "", source.run)):
            track, (from_s, to_s) = row["person_id"], names_file.find_range(row)
            spans = (
                [span[1:3] for span in edits.tracks.find(track)] if edits else [lives.get(track)]
            )
            for life in filter(None, spans):
                if (start_s := max(life[0], from_s)) <= (end_s := min(life[1], to_s)):
                    found = {"track": track, "at": (start_s + end_s) / 2, "from_s": start_s}
                    by_name[row["name"]].append(row | found | {"to_s": end_s})
                    break
        links = []
        for parts in by_name.values():
            parts.sort(key=lambda part: -1 if part["confidence"] is None else -part["confidence"])
            for part in (part for part in parts if part["confidence"] is not None):
                other = next((each for each in parts if each is not part), None)
                links.append(part | {"other": other})
        return links
