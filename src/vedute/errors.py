"""The few errors that the library raises. Each message names the cause and, where there is one, the remedy."""

import importlib
from types import ModuleType


class VeduteError(Exception):
    """The base of every error that is Vedute's own."""


class UsageError(VeduteError, ValueError):
    """The call was wrong: an argument, an option, or a table that was handed in."""


class PhotoError(VeduteError):
    """One photo could not be read. The message is the cause alone: the caller knows the path."""


class StoreError(VeduteError):
    """A gallery, a catalog or an index file cannot be opened or written."""


class ModelError(VeduteError):
    """A model is neither cached nor obtainable."""


class ClusterError(VeduteError):
    """A Dask cluster cannot be reached, or cannot do the work."""


class MissingExtraError(VeduteError, ImportError):
    """A feature needs an optional dependency."""


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        command = f'pip install ".[{extra}]"'
        raise MissingExtraError(f"this needs {module}: run {command} in Vedute's source folder") from error
