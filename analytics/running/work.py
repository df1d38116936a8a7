"""What a request to run comes to. The command and Python's `run` differ only in where jobs run."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from analytics.errors import InputError, SettingsError
from analytics.running.events.groups import Event
from analytics.running.events.outlets import Outlets
from analytics.running.jobs import Job, Report
from analytics.running.planning import plan_run
from analytics.running.shared_floor import SharedFloor, choose_floor
from analytics.settings import Settings
from analytics.settings.sources import EventSettings
from analytics.sources.plan import Plan
from analytics.store.status import Status


@dataclass(frozen=True)
class Work:
    out: Path  # a floor's jobs write to a run within it
    plan: Plan
    jobs: Sequence[Job]
    floor: SharedFloor | None
    events: EventSettings

    @property
    def cameras(self) -> int:
        return sum(bool(job.source.address) for job in self.jobs)

    @contextmanager
    def reporting(
        self, stop: threading.Event, on_status: Callable[[Status], None] = lambda status: None
    ) -> Iterator[Report]:
        """What the jobs that are run within it report to. It sends events, and fuses a floor."""
        if self.floor:
            self.floor.prepare(self.jobs)
        with ExitStack() as stack:
            outlets = self.cameras and stack.enter_context(closing(Outlets(self.out, self.events)))

            def report(message: Status | Event) -> None:
                if isinstance(message, Status):
                    on_status(message)
                elif outlets:
                    outlets.send(message)

            if self.floor:
                yield stack.enter_context(self.floor.fusing(self.jobs, stop, report))
            else:
                yield report


def plan_work(
    given: Sequence[str],
    out: Path,
    settings: Settings,
    change: Callable[[Settings], Settings],
    duration_s: float | None,
    model_dir: Path | None,
) -> Work:
    """It writes nothing. `change` has the last word on each source's settings."""
    floor = choose_floor(given, settings, out)
    folder = floor.cameras_out if floor else out
    plan = plan_run(given, settings, folder, change)
    if not plan.sources:
        raise InputError(" ".join(plan.failures) or "there is no video among those files.")
    jobs = [
        Job(each, folder, duration_s, model_dir and model_dir.resolve()) for each in plan.sources
    ]
    work = Work(out, plan, jobs, floor, change(settings).events)
    if work.cameras and len(jobs) > 1 and change(Settings()).camera.ground_points:
        raise SettingsError(
            "ground points fit one camera: run each by itself, or give each its own points under "
            "[sources] in --config."
        )
    return work
