from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer()


@app.command()
def demo(
    out: Annotated[
        Path, typer.Option(help="The run's folder. An earlier demo there is replaced.")
    ] = Path("demo-run"),
    model_dir: Annotated[
        Path | None,
        typer.Option(envvar="FFORMATION_MODEL_DIR", help="Where downloaded models are kept."),
    ] = None,
) -> None:
    """Render a short scene and analyse it, to see what the tool does."""
    from analytics.cli.demo import ANNOTATED_FILE, REPORT_FILE, list_staged, run_demo
    from analytics.cli.progress import show_progress
    from analytics.queries import Study, print_episodes

    scene = run_demo(out, model_dir, show_progress)
    print("Staged in the rendered scene:")
    for start_s, end_s, size in list_staged(scene):
        print(f"  a group of up to {size}, from {start_s:.1f} to {end_s:.1f} s")
    print("\nEpisodes found in its pixels:")
    print_episodes(Study(out))
    print(f"\nAnnotated video: {out / ANNOTATED_FILE}")
    print(f"Report:          {out / REPORT_FILE}")
    print(f"Parquet tables:  {out}")
    typed = f'"{out}"' if " " in str(out) else out
    print(f"\nTo watch and correct it in your browser: fformation serve {typed}")
