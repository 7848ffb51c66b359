"""The settings that a user may choose for a training, with their limits."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from importlib import import_module
from types import ModuleType
from typing import Any

from webapp.errors import UserError


@dataclass(frozen=True)
class Option:
    label: str
    least: float = 0
    most: float = 0
    choices: tuple[str, ...] = ()


YES_OR_NO = ("yes", "no")
OPTIONS = {
    "window": {
        "from_starter": Option("Go on from the starter", choices=YES_OR_NO),
        "rounds": Option("Bootstrapping rounds", 0, 10),
        "hidden": Option("Hidden units", 1, 256),
        "networks": Option("Networks that vote", 1, 7),
        "algorithm": Option("Algorithm", choices=("adam", "momentum", "descent", "rprop")),
        "epochs": Option("Epochs, at most", 1, 500),
        "levels": Option("Pyramid levels (0: all)", 0, 60),
        "factor": Option("Pyramid factor", 1.1, 2),
        "start_level": Option("Start level", 0, 20),
        "threshold": Option("Threshold", 0.05, 0.99),
        "merge": Option("Merge overlaps", choices=YES_OR_NO),
    },
    "faceness": {
        "colour": Option("Colour model", choices=("table", "gaussian")),
        "components": Option("Eigenfaces", 2, 256),
        "bootstrap_rounds": Option("Bootstrapping rounds", 0, 6),
        "levels": Option("Pyramid levels", 1, 30),
        "factor": Option("Pyramid factor", 1.1, 2),
        "start_level": Option("Start level", 0, 10),
        "false_per_photo": Option("False boxes per photo", 0.01, 20),
    },
    "rescoring": {},
}


def method_of(kind: str) -> ModuleType:
    """The package of `window` or `faceness`, imported late. Both have `Settings`, `PUBLISHED` and `train`."""
    return import_module(f"facecore.detectors.{kind}")


def settings_for(kind: str, published: bool, changes: Mapping[str, object]) -> Any:
    """The tuned defaults or the published recipe, with changes given as text or as values."""
    if unknown := sorted(changes.keys() - OPTIONS[kind].keys()):
        raise UserError(f"{kind} has no setting called {unknown[0]}. It has: {', '.join(OPTIONS[kind]) or 'none'}.")
    if kind == "rescoring":
        return None
    recipe = method_of(kind).PUBLISHED if published else method_of(kind).Settings()
    values = {name: _value(name, OPTIONS[kind][name], type(getattr(recipe, name)), changes[name]) for name in changes}
    settings = replace(recipe, **values)
    if kind == "window" and settings.shape != method_of(kind).Settings().shape:
        return replace(settings, from_starter=False)  # the starter's weights fit no other shape
    return settings


def as_text(value: object) -> str:
    """A setting's value as a user would type it."""
    if isinstance(value, bool):
        return "yes" if value else "no"
    return f"{value:.4g}" if isinstance(value, float) else str(value)


def _value(name: str, option: Option, kind: type, given: object) -> object:
    text = as_text(given).strip()
    if option.choices:
        if text not in option.choices:
            raise UserError(f"{name} must be one of: {', '.join(option.choices)}.")
        return text == "yes" if kind is bool else text
    try:
        if option.least <= (number := kind(text)) <= option.most:
            return number
    except ValueError:
        pass
    raise UserError(f"{name} must be a {'whole ' * (kind is int)}number from {option.least:g} to {option.most:g}.")
