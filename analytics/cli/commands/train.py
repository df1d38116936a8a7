from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer()


class FeatureKind(StrEnum):
    network = "network"
    hog = "hog"


class Method(StrEnum):
    sums = "sums"
    svd = "svd"


@app.command()
def train(
    labels: Annotated[
        Path,
        typer.Argument(
            help="CSV with file, and body_view_deg or head_view_deg (0 faces the camera, 90 the "
            "picture's right). Optional: person; left, top, width, height."
        ),
    ],
    out: Annotated[Path, typer.Option(help="The .npz file to write.")],
    images: Annotated[
        Path | None, typer.Option(help="Folder or zip file of the pictures, if not beside LABELS.")
    ] = None,
    heads: Annotated[
        bool, typer.Option("--heads", help="The pictures show heads, not whole people.")
    ] = False,
    features: Annotated[
        FeatureKind, typer.Option(help="The features that your runs use.")
    ] = FeatureKind.network,
    method: Annotated[
        Method, typer.Option(help="svd fits a separate head model that ignores crop error.")
    ] = Method.sums,
) -> None:
    """Refit head and body directions to your own labelled pictures."""
    from rich.console import Console
    from rich.progress import track

    from analytics.fitting import head_model, refit
    from analytics.store.guard import refuse_inside_run
    from fformation.orientation.hog import HogFeatures
    from fformation.orientation.network import NetworkFeatures
    from fformation.orientation.sums import save_sums

    refuse_inside_run(out)
    if out.exists():
        raise FileExistsError(f"{out} already exists; delete it or choose another --out.")
    table = refit.read_labels(labels, heads)
    extractor = HogFeatures() if features == FeatureKind.hog else NetworkFeatures()
    pictures = refit.read_pictures(table, images or labels.parent)
    console = Console(stderr=True)
    shown = track(
        pictures, "Pictures", len(table), console=console, disable=not console.is_terminal
    )
    if method == Method.svd:
        print(head_model.train_head_model(table, shown, extractor, heads, out))
        print(f"Wrote {out}. To use it, name it as `head_model` under [orientation] in settings.")
        return
    described = refit.describe(shown, extractor, heads)
    body = refit.refit(table, "body", described, extractor.body_sums)
    head = refit.refit(table, "head", described, extractor.head_sums)
    out.parent.mkdir(parents=True, exist_ok=True)
    save_sums(out, extractor.checksum, body.sums, head.sums)
    print(f"Body: {body.summary}\nHead: {head.summary}")
    print(f"Wrote {out}. To use it, name it as `labelled_sums` under [orientation] in settings.")
