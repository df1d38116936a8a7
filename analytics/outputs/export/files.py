"""Output files, which appear whole or not at all, and never among a run's own."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO
from xml.etree import ElementTree

from analytics.errors import QueryError
from analytics.queries.notes import list_notes
from analytics.queries.study import Study
from analytics.store.files import write_atomically
from analytics.store.guard import refuse_inside_run


@contextmanager
def create(path: Path) -> Iterator[BinaryIO]:
    refuse_inside_run(path)
    if path.is_dir():
        raise QueryError(f"{path} is a folder: give --out a file's name.")
    path.parent.mkdir(parents=True, exist_ok=True)
    with write_atomically(path) as file:
        yield file


def refuse_inputs(study: Study, out: Path) -> None:
    if not out.is_file():
        return
    recordings = (file for source in study.sources for file in source.info.files)
    for given in *study.names_files.values(), study.filters.config, *recordings:
        if given and Path(given).exists() and out.samefile(given):
            raise QueryError(f"{out} is an input of this study: choose another --out.")


def write_xml(study: Study, path: Path, root: ElementTree.Element) -> list[Path]:
    # A comment must not hold two dashes in a row.
    root[:0] = [ElementTree.Comment(f" {n.replace('--', '- - ')} ") for n in list_notes(study)]
    ElementTree.indent(root)
    with create(path) as file:
        ElementTree.ElementTree(root).write(file, "UTF-8", xml_declaration=True)
    return [path]


def add(parent: ElementTree.Element, tag: str, **attributes: object) -> ElementTree.Element:
    return ElementTree.SubElement(parent, tag, {k: str(v) for k, v in attributes.items()})
