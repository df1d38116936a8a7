import argparse
from pathlib import Path

from fformation.grouping.affinity import WEIGHTS
from training.affinity.corpus import draw_corpus, fit_without

parser = argparse.ArgumentParser(description="Trains the shipped pair affinity.")
parser.add_argument("data", type=Path, help="the folder of research data")
parser.add_argument("--out", type=Path, default=WEIGHTS)
arguments = parser.parse_args()
fit_without(draw_corpus(arguments.data), None).save(arguments.out)
