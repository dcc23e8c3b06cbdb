"""A study's cells and their requests, from its manifest."""

from runner.grid.cells import Grid, ListedGrid
from runner.log.manifest import StudyManifest


def grid_of(manifest: StudyManifest) -> Grid:
    """It works out what it is asked for, and keeps that, so hold on to it."""
    return ListedGrid(manifest)
