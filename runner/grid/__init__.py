"""A study's cells and their requests, from its manifest."""

from runner.errors import InputError
from runner.grid.cells import Grid, ListedGrid
from runner.grid.narrowed import NarrowedGrid
from runner.grid.product import ProductGrid
from runner.log.manifest import StudyManifest
from runner.log.stages import NarrowedStudy


def grid_of(manifest: StudyManifest) -> Grid:
    """It works out what it is asked for, and keeps that, so hold on to it."""
    whole = checked_grid(manifest) if manifest.design else ListedGrid(manifest)
    return NarrowedGrid(manifest, whole) if isinstance(manifest, NarrowedStudy) else whole


def checked_grid(manifest: StudyManifest) -> ProductGrid:
    """With other ids than the run had, its replies would seem to be missing, and a resume would buy them again."""
    grid = ProductGrid(manifest)
    if grid.design.fingerprint and grid.fingerprint() != grid.design.fingerprint:
        raise InputError(
            "This version does not make the prompts that the run was asked with, so it cannot find the run's replies. "
            "Nothing was sent or changed. Use the version that the first line of each file in log/ names."
        )
    return grid
