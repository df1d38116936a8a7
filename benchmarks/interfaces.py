"""Times every question and export through each interface: `python -m benchmarks.interfaces RUN`.

The figures are CPU seconds. A command's include starting Python. Python and the app have their
libraries loaded, and have been asked nothing else about the run.
"""

import argparse
import logging
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import pandas as pd

import fformation
from analytics.outputs.export import EXPORTS
from analytics.queries import QUERIES
from analytics.web.answers import Answers, Question
from analytics.web.workspace import Workspace
from benchmarks.tables import print_table


def time_command(*arguments: object) -> float:
    before = os.times()
    command = [sys.executable, "-m", "analytics", *map(str, arguments)]
    subprocess.run(command, capture_output=True, check=True)
    return sum(os.times()[2:4]) - sum(before[2:4])


def time_call(call: Callable[[], object]) -> float:
    start = time.process_time()
    call()
    return time.process_time() - start


def time_question(run: Path, name: str) -> list[float]:
    return [
        time_command("query", run, name, "--format", "csv"),
        time_call(lambda: getattr(fformation.open(run), name)()),
        time_call(partial(Answers(Workspace(run)).ask, Question(name=name))),
    ]


def time_export(run: Path, form: str, out: Path) -> list[float]:
    answers, is_report = Answers(Workspace(run)), form == "report"

    def write() -> None:
        study = fformation.open(run)
        study.report(out) if is_report else study.export(out, form)

    def download() -> None:
        shutil.rmtree(Path(answers.export(Question(name="totals"), form).path).parent)

    command = ["report", run] if is_report else ["export", run, "--format", form]
    return [time_command(*command, "--out", out), time_call(write), time_call(download)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path, help="a run of one source, with boxes and times")
    run = parser.parse_args().run
    logging.disable()
    study = fformation.open(run)
    left_out = {"compare", *([] if study.sources[0].info.zones else ["zones"])}
    with tempfile.TemporaryDirectory() as scratch:
        study.narrow(end=1).report(Path(scratch, "first.html"))  # loads the libraries
        rows = {name: time_question(run, name) for name in QUERIES if name not in left_out}
        for form in *EXPORTS, "report":
            rows[f"export {form}"] = time_export(run, form, Path(scratch, form))
    print_table(str(run), pd.DataFrame(rows, ["Command", "Python", "App"]).T, 2)


if __name__ == "__main__":
    main()
