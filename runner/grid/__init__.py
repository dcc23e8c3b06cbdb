"""A study's cells and their requests, from its manifest."""

from runner.grid.cells import Grid, ListedGrid
from runner.grid.narrowed import NarrowedGrid
from runner.grid.product import ProductGrid
from runner.log.manifest import StudyManifest
from runner.log.stages import NarrowedStudy


def grid_of(manifest: StudyManifest) -> Grid:
    """It works out what it is asked for, and keeps that, so hold on to it."""
    whole = ProductGrid(manifest) if manifest.design else ListedGrid(manifest)
    return NarrowedGrid(manifest, whole) if isinstance(manifest, NarrowedStudy) else whole
