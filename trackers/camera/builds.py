"""How tall and wide people look through one camera, learnt while they are seen whole."""

from dataclasses import dataclass, field
from statistics import median

from trackers.camera.bodies import WIDTH_PER_HEIGHT

SIGHTINGS_KEPT = 45
SIGHTINGS_TO_COUNT = 6  # before someone counts towards what is usual
PEOPLE_KEPT = 100
ADULT_SHARE = 0.85  # of a tall person's height


@dataclass
class Build:
    """One person's recent measurements. A shape is a width as a share of the height."""

    heights_m: list[float] = field(default_factory=list)
    shapes: list[float] = field(default_factory=list)


@dataclass
class Builds:
    """What is usual here, which stands in for anyone not yet measured."""

    height_m: float  # assumed, to begin with
    shape: float = WIDTH_PER_HEIGHT
    people: list[tuple[float, float]] = field(default_factory=list)  # height and shape

    def __post_init__(self) -> None:
        # Two imagined people keep the first real one from deciding alone.
        self.people = self.people or [(self.height_m, self.shape)] * 2

    def expect(self, build: Build) -> tuple[float, float, float]:
        """Height, shape, and the share of a stranger's doubt about that height that remains."""
        return (
            median([*build.heights_m, self.height_m, self.height_m]),
            median([*build.shapes, *[self.shape] * 4]),
            (1 + min(len(build.heights_m), 20) / 4) ** -0.5,
        )

    def learn(self, build: Build, height_m: float, shape: float) -> None:
        build.heights_m.append(height_m)
        build.shapes.append(shape)
        del build.heights_m[:-SIGHTINGS_KEPT], build.shapes[:-SIGHTINGS_KEPT]
        if len(build.heights_m) == SIGHTINGS_TO_COUNT:
            self.people.append((median(build.heights_m), median(build.shapes)))
            del self.people[:-PEOPLE_KEPT]
            tall_m, _ = sorted(self.people)[len(self.people) * 3 // 4]
            adults = [person for person in self.people if person[0] > ADULT_SHARE * tall_m]
            self.height_m, self.shape = map(median, zip(*adults, strict=True))
