"""How often `evaluate`'s intervals hold the long-run value, on invented codings.

python -m benchmarks.intervals
"""

import numpy as np

from analytics.checking.codings import compare_codings
from analytics.importers.codings import Coding, Interval

PEOPLE, PLACES = 6, 3
STAY_S = 120  # on average, at one place
WRONG_SHARE = 0.15  # of stays, which are found at a random place from start to end
TRIALS = 100
MEASURES = "kappa", "f1_exact", "pair_minutes_ratio", "alone_minutes_ratio"


def invent(duration_s: float, random: np.random.Generator) -> tuple[Coding, Coding]:
    """Found and coded. Whoever is at one place is in one group."""
    found, coded = [], []
    for person in map(str, range(PEOPLE)):
        start_s = 0.0
        while start_s < duration_s:
            end_s, place = start_s + random.exponential(STAY_S), random.integers(PLACES)
            guess = random.integers(PLACES + 1) if random.random() < WRONG_SHARE else place
            coded.append(Interval(start_s, end_s, (person,), str(place)))
            found.append(Interval(start_s, end_s, (person,), str(guess)))
            start_s = end_s
    people = {str(person): str(person) for person in range(PEOPLE)}
    return Coding("found", found, people), Coding("coded", coded, people)


def main() -> None:
    random = np.random.default_rng(1)
    truth = compare_codings(*invent(200 * 3600, random), 0, 200 * 3600)
    for minutes in 10, 60:
        trials = [
            compare_codings(*invent(60 * minutes, random), 0, 60 * minutes) for _ in range(TRIALS)
        ]
        held = {
            name: sum(each[name].low <= truth[name].value <= each[name].high for each in trials)
            for name in MEASURES
        }
        print(f"{minutes} minutes, of {TRIALS}: {held}; {sum(bool(t.notes) for t in trials)} noted")


if __name__ == "__main__":
    main()
