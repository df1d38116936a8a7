"""Output files, which appear whole or not at all, and never among a run's own."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO
from xml.etree import ElementTree

from analytics.errors import QueryError
from analytics.queries.study import Study
from analytics.store.files import write_atomically


@contextmanager
def create(study: Study, path: Path) -> Iterator[BinaryIO]:
    study.require_outside(path)
    if path.is_dir():
        raise QueryError(f"{path} is a folder: give --out a file's name.")
    path.parent.mkdir(parents=True, exist_ok=True)
    with write_atomically(path) as file:
        yield file


def write_xml(study: Study, path: Path, root: ElementTree.Element) -> list[Path]:
    ElementTree.indent(root)
    with create(study, path) as file:
        ElementTree.ElementTree(root).write(file, "UTF-8", xml_declaration=True)
    return [path]


def add(parent: ElementTree.Element, tag: str, **attributes: object) -> ElementTree.Element:
    return ElementTree.SubElement(parent, tag, {k: str(v) for k, v in attributes.items()})
