"""The questions and the stored tables, as methods."""

from collections.abc import Callable, Sequence
from functools import partial

import pyarrow as pa

from analytics import queries
from analytics.errors import QueryError
from analytics.queries.notes import list_notes
from analytics.queries.ranges import add_ranges
from analytics.store.schema import ALL_SCHEMAS


class QuestionMethods(queries.Study):
    """docs/queries.md defines every column."""

    def totals(self, *, ranges: bool = False) -> pa.Table:
        """Figures about nobody in particular.

        Args:
            ranges: Follow each doubtful figure with its `_low` and `_high`, under a stricter and a
                looser reading of who is together.

        Returns:
            A row for each source: `observed_minutes`, `person_minutes` (in groups, alone, seated
            and so on), `in_group_share`, `episodes`, `median_episode_s` and `tracks`.

        Example:
            >>> study.totals(ranges=True).to_pandas()["in_group_share_low"]
        """
        return self._ask("totals", queries.compute_totals, ranges)

    def episodes(self) -> pa.Table:
        """Each group's life, while members come and go.

        Returns:
            A row for each: `episode`, `start_s`, `end_s`, `duration_s`, `size`, `members`, `shape`,
            `seated_share`, its mean centre `x_m` and `y_m`, and its `zone`.

        Example:
            >>> study.episodes().to_pandas()["duration_s"].median()
        """
        return queries.compute_episodes(self)

    def memberships(self) -> pa.Table:
        """Who joined and left which group, and when.

        Returns:
            A row for each stay: `episode`, `person`, `joined_s`, `left_s` and `duration_s`.

        Example:
            >>> study.narrow(person="Ana").memberships().to_pandas()
        """
        return queries.compute_memberships(self)

    def pairs(self, *, ranges: bool = False) -> pa.Table:
        """Who met whom, and for how long.

        Args:
            ranges: As in `totals`.

        Returns:
            A row for each two who met, longest first: `person_a`, `person_b`, `together_s`,
            `meetings`, `longest_s`, `mean_distance_m` and `facing_s`.

        Example:
            >>> study.pairs().to_pandas().head(10)
        """
        return self._ask("pairs", queries.compute_pairs, ranges)

    def people(self, *, ranges: bool = False) -> pa.Table:
        """How each person spent their time. `table("people")` has their rows, frame by frame.

        Args:
            ranges: As in `totals`.

        Returns:
            A row for each track or name: `seen_s`, which is the sum of `in_group_s`, `alone_s`,
            `other_group_s` and `unplaced_s`; `seated_s`, `standing_s` and `partners`.

        Example:
            >>> study.people().to_pandas().nlargest(3, "alone_s")
        """
        return self._ask("people", queries.compute_people, ranges)

    def timeline(self, every: float | str = "1m") -> pa.Table:
        """People and groups over time.

        Args:
            every: The length of an interval, in seconds or as text such as "15m" or "1d".

        Returns:
            A row for each interval: `start_s`, `observed_s`, and the means `people`,
            `people_in_groups`, `people_alone`, `people_seated` and `groups`.

        Example:
            >>> study.timeline("15m").to_pandas().plot(x="start_s", y="people")
        """
        return queries.compute_timeline(self, every)

    def zones(self) -> pa.Table:
        """Time spent in each named area of the floor: the run's own, or those of `config`.

        Returns:
            A row for each zone: `person_minutes`, `in_group_share`, `group_minutes`, `episodes`.

        Example:
            >>> study.narrow(config="camera.toml").zones().to_pandas()
        """
        return queries.compute_zones(self)

    def network(self) -> pa.Table:
        """Each person's place in the network, whose ties are weighted by seconds together.

        Returns:
            A row for each track or name: `degree`, `strength_s`, `betweenness` and `community`.

        Example:
            >>> study.network().to_pandas().nlargest(1, "betweenness")
        """
        return queries.compute_network(self)

    def coverage(self) -> pa.Table:
        """When each source was really observed.

        Returns:
            A row for each unbroken stretch: `start_s`, `end_s`, `gap_before_s` and `frames`.

        Example:
            >>> study.coverage().to_pandas()["gap_before_s"].sum()
        """
        return queries.compute_coverage(self)

    def stops(self) -> pa.Table:
        """Who stayed where, and for how long.

        Returns:
            A row for each stop: `person`, `start_s`, `duration_s`, `x_m`, `y_m` and `zone`.

        Example:
            >>> study.narrow(min_duration=30).stops().to_pandas()
        """
        return queries.compute_stops(self)

    def paths(self) -> pa.Table:
        """Each person's path, simplified.

        Returns:
            A row for each stop and each straight walk: `kind`, `start_s`, `x_m`, `y_m`, `end_x_m`,
            `end_y_m`, `length_m` and `speed_m_s`.

        Example:
            >>> study.paths().to_pandas().groupby("person")["length_m"].sum()
        """
        return queries.compute_paths(self)

    def compare(self, periods: Sequence[str] = (), *, ranges: bool = False) -> pa.Table:
        """Periods side by side, as rates per person-hour.

        Args:
            periods: Two or more, each written "FROM..TO". Without any, the runs are compared.
            ranges: As in `totals`.

        Returns:
            A row for each period and source: `in_group_minutes_per_hour` and `episodes_per_hour`,
            each with its spread between days and its change from the period before.

        Example:
            >>> study.compare(["0..30m", "30m..1h"]).to_pandas()
        """
        return self._ask("compare", partial(queries.compute_comparison, periods=periods), ranges)

    def table(self, name: str) -> pa.Table:
        """A stored table, corrected, and limited by the source, time and calibration filters.

        Args:
            name: "people", "groups", "frames", "detections" or a fused run's "sightings"
                (docs/tables.md).

        Returns:
            All its rows, in memory. A camera-day has tens of millions, so narrow the time first.

        Example:
            >>> study.narrow(end=60).table("people").to_pandas()
        """
        if name not in ALL_SCHEMAS:
            raise QueryError(f"there is no table {name!r}: choose from {', '.join(ALL_SCHEMAS)}.")
        return self.sql(f"FROM {name}")

    def groups(self) -> pa.Table:
        """`table("groups")`: a row for each group and frame, with its `members` and centre."""
        return self.table("groups")

    def frames(self) -> pa.Table:
        """`table("frames")`: a row for each frame that was observed."""
        return self.table("frames")

    def detections(self) -> pa.Table:
        """`table("detections")`: a row for each of the detector's raw boxes, in pixels."""
        return self.table("detections")

    def tracks(self) -> pa.Table:
        """The `person` and `role` of each `person_id`, to join to the stored tables."""
        return self.sql("FROM tracks")

    def sql(self, query: str) -> pa.Table:
        """The result of one DuckDB SELECT or PIVOT.

        Args:
            query: It may read the stored tables, `tracks`, and each question's answer under its
                name. That of `people()` is `people_summary`.

        Example:
            >>> study.sql("SELECT size, count(*) FROM episodes GROUP BY size").to_pandas()
        """
        return queries.run_sql(self, query)

    def notes(self) -> list[str]:
        """What the runs lack, what could not be measured, and how many corrections apply.

        Returns:
            Plain sentences. There are none for a whole run without corrections.
        """
        return list_notes(self)

    def _ask(self, name: str, compute: Callable[..., pa.Table], ranges: bool) -> pa.Table:
        return add_ranges(self, name, compute) if ranges else compute(self)
