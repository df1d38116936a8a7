import sys
from pathlib import Path
from typing import Annotated

import typer

from analytics.cli.scores import TableFormat

app = typer.Typer()
gesture = typer.Typer(
    help="Read hand signs in close-up pictures. Hands in surveillance footage are too small.",
    no_args_is_help=True,
)
app.add_typer(gesture, name="gesture")


@gesture.command()
def train(
    folder: Annotated[
        Path,
        typer.Argument(
            exists=True, file_okay=False, help="Has a subfolder of pictures for each sign."
        ),
    ],
    out: Annotated[Path, typer.Option(help="The .npz file to write.")],
    features: Annotated[
        int, typer.Option(min=1, max=45, help="How many of the 45 moments to select.")
    ] = 22,
) -> None:
    """Learn signs from pictures of one hand against a plain background."""
    from analytics.cli.progress import show_progress
    from analytics.fitting import gestures
    from analytics.store.files import write_atomically
    from analytics.store.guard import refuse_inside_run
    from fformation.model_files import save_model

    refuse_inside_run(out)
    if out.exists():
        raise FileExistsError(f"{out} already exists; delete it or choose another --out.")
    with show_progress("Pictures") as advance:
        classifier, summary = gestures.train(folder, features, advance)
    out.parent.mkdir(parents=True, exist_ok=True)
    with write_atomically(out) as file:
        save_model(classifier, file)
    print(f"{summary}\nWrote {out}.")


@gesture.command()
def classify(
    model: Annotated[
        Path, typer.Argument(exists=True, dir_okay=False, help="A file from `gesture train`.")
    ],
    pictures: Annotated[list[Path], typer.Argument(exists=True, help="Files or folders.")],
    output: TableFormat = "table",
) -> None:
    """Name the sign in each picture."""
    from analytics.cli.progress import show_progress
    from analytics.fitting import gestures
    from analytics.queries.formats import WRITERS
    from fformation.gestures.classifier import Classifier
    from fformation.model_files import load_model

    classifier = load_model(Classifier, model, "fformation gesture train")
    with show_progress("Pictures") as advance:
        answer = gestures.classify(classifier, pictures, advance)
    WRITERS[output](answer, sys.stdout)
