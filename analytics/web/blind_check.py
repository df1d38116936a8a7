"""The blind check's page: stills with letters only, answers, and in the end the scores."""

from contextlib import closing
from typing import Annotated

from pydantic import Field

from analytics.annotations.checks import BlindCheck, read_check
from analytics.checking import blind
from analytics.errors import QueryError
from analytics.outputs.render.floor_pictures import open_any_pictures
from analytics.web.screens import to_address
from analytics.web.workspace import Workspace


class Checking:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    def read(self, source: str) -> dict | None:
        number = self._workspace.get_source(source).info.number
        check = read_check(self._workspace.run.path, number)
        return _describe(check) if check and check.moments else None

    def draw(self, source: str, moments: int = blind.MOMENTS) -> dict:
        with self._workspace.narrow(source=source, names=False) as study:
            return _describe(blind.draw_check(study, moments, anew=True))

    def draw_still(self, source: str, number: Annotated[int, Field(ge=1)]) -> dict:
        """`size` is that of the picture in which the boxes were measured."""
        with self._workspace.narrow(source=source, names=False) as study:
            if not (moments := blind.get_check(study).moments[number - 1 : number]):
                raise QueryError(f"the check has no moment {number}.")
            [moment] = moments
            with closing(open_any_pictures(study, study.sources[0], self._workspace.video)) as own:
                picture = own.read(moment.file, moment.file_frame)
        still = blind.draw_letters(picture, moment)
        return {"picture": to_address(still), "size": picture.shape[1::-1]}

    def answer(self, source: str, number: int, groups: list[list[str]] | None) -> dict:
        with self._workspace.narrow(source=source, names=False) as study:
            return _describe(blind.record_answers(study, {number: groups}))

    def score(self, source: str) -> dict:
        self._workspace.refresh()
        with self._workspace.narrow(source=source, names=False) as study:
            agreement = blind.score_check(study)
        return {"measures": agreement.to_table().to_pylist(), "notes": agreement.notes}


def _describe(check: BlindCheck) -> dict:
    """Without times or ids, by which the run's own answer could be looked up."""
    return {
        "moments": [
            {
                "boxes": {letter: person.box for letter, person in moment.people.items()},
                **{"groups": moment.groups, "skipped": moment.skipped},
            }
            for moment in check.moments
        ]
    }
