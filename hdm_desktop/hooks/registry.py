"""Finding plugins: our own, installed packages and the user's folder. A project is never searched."""

import importlib
import importlib.util
import os
import re
import sys
import traceback
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache, partial
from importlib import metadata
from pathlib import Path
from types import ModuleType
from typing import TypeVar

import pluggy

from hdm_desktop import places
from hdm_desktop.domain.errors import HdmError
from hdm_desktop.domain.records import Model
from hdm_desktop.hooks.parts import BUILT_IN, Exporter, Scorer, Writer

GROUP, SAFE_MODE = "hdm_desktop", "HDM_SAFE_MODE"
hook, _specify = pluggy.HookimplMarker(GROUP), pluggy.HookspecMarker(GROUP)
Provider = TypeVar("Provider", Scorer, Writer)
_OWN = ("hdm_desktop.models.built_in", "hdm_desktop.exchange.built_in")
_NAME = re.compile(r"[a-z][a-z0-9_-]+")  # of two letters or more, so that no drive letter is one


class _Hooks:
    @_specify
    def hdm_scorers(self) -> None:
        """Return a list of `Scorer`."""

    @_specify
    def hdm_writers(self) -> None:
        """Return a list of `Writer`."""

    @_specify
    def hdm_exporters(self) -> None:
        """Return a list of `Exporter`."""


@dataclass
class Plugins:
    """What all plugins provide, by name. `loaded` lists those that are not ours, and `broken` those skipped."""

    scorers: dict[str, Scorer] = field(default_factory=dict)
    writers: dict[str, Writer] = field(default_factory=dict)
    exporters: dict[str, Exporter] = field(default_factory=dict)
    loaded: list[str] = field(default_factory=list)
    broken: list[str] = field(default_factory=list)


def in_safe_mode() -> bool:
    return os.environ.get(SAFE_MODE, "") not in ("", "0")


def safe_mode_note() -> str:
    return " Safe mode leaves plugins out." * in_safe_mode()


@cache
def plugins() -> Plugins:
    found, manager = Plugins(), pluggy.PluginManager(GROUP)
    manager.add_hookspecs(_Hooks)
    for name in _OWN:
        _add(found, manager, importlib.import_module(name))
    for name, load in [] if in_safe_mode() else _others():
        try:
            _add(found, manager, load())
            found.loaded.append(name)
        except (Exception, SystemExit) as error:  # it is someone else's code, and may do anything
            found.broken.append(f"The plugin {name} was skipped. {blame(error)}")
    return found


def blame(error: BaseException) -> str:
    """What went wrong in a plugin and, for its author, where."""
    if isinstance(error, HdmError | SyntaxError | pluggy.PluginValidationError):
        return str(error)
    place = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename[0] != "<"][-1]
    return f"{type(error).__name__} in {Path(place.filename).name}, line {place.lineno}: {error}"


def split(spec: str) -> tuple[str, str]:
    """The plugin that `name:model` names, and its model. Anything else is the built-in plugin's."""
    name, colon, rest = spec.partition(":")
    return (name, rest) if colon and _NAME.fullmatch(name) else (BUILT_IN, spec)


def provider(offered: dict[str, Provider], name: str) -> Provider:
    if name not in offered:
        why = "safe mode is on" if in_safe_mode() else "none that has loaded offers it in this role"
        raise HdmError(f'This model comes from a plugin, as "{name}", but {why}. See hdm doctor.')
    return offered[name]


def owner(offered: dict[str, Provider], model: Model) -> tuple[Provider, Model]:
    """A stored model's plugin, and the model as that plugin described it."""
    name, source = split(model.source)
    return provider(offered, name), replace(model, source=source)


def _others() -> list[tuple[str, Callable[[], object]]]:
    installed = sorted(metadata.entry_points(group=GROUP), key=lambda point: point.name)
    folder = places.plugin_folder()
    files = sorted([*folder.glob("[!._]*.py"), *(inner / "__init__.py" for inner in folder.glob("[!._]*/"))])
    return [
        *((point.name, point.load) for point in installed),
        *((file.relative_to(folder).parts[0], partial(_import_file, file)) for file in files),
    ]


def _import_file(file: Path) -> ModuleType:
    """Under a name of its own, so that it cannot hide another module."""
    name = "hdm_plugin_" + (file.parent.name if file.stem == "__init__" else file.stem)
    spec = importlib.util.spec_from_file_location(name, file)
    assert spec
    assert spec.loader
    sys.modules[name] = module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _add(found: Plugins, manager: pluggy.PluginManager, plugin: object) -> None:
    """All that a plugin provides, or nothing. Hooks are called one plugin at a time, to know whose fault is whose."""
    try:
        manager.register(plugin)
        manager.check_pending()
        if not manager.get_hookcallers(plugin):
            raise HdmError("It has no function marked @hook.")
        new = {}
        for role, kind in (("scorers", Scorer), ("writers", Writer), ("exporters", Exporter)):
            (parts,) = getattr(manager.hook, f"hdm_{role}")() or [[]]
            if not (isinstance(parts, list) and all(isinstance(part, kind) for part in parts)):
                raise HdmError(f"hdm_{role} must return a list of {kind.__name__}.")
            for part in parts:
                if part.name in getattr(found, role):
                    raise HdmError(f'The name "{part.name}" is taken.')
                if not _NAME.fullmatch(part.name):
                    raise HdmError(f'The name "{part.name}" is not like "my-name".')
            new[role] = {part.name: part for part in parts}
    finally:
        if manager.is_registered(plugin):
            manager.unregister(plugin)
    for role, named in new.items():
        getattr(found, role).update(named)
