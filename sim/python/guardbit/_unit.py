"""Designs."""

import itertools
import os
from collections.abc import Mapping

from guardbit import _native
from guardbit._options import Path, Record

Setting = str | int | float | bool | None


class Unit:
    """A built-in unit, a product's name or a unit file, with settings as --set gives them.

    Unit("hopper", fraction_bits=22) and Unit("h100", {"e4m3.fraction_bits": 22}) are both designs.
    """

    __module__ = "guardbit"
    _is_checked = False  # A sweep has seen to it that its settings are read.

    def __init__(
        self, name: Path = "hopper", set: Mapping[str, Setting] | None = None, **settings: Setting
    ) -> None:
        self._name = os.fspath(name)
        self._settings = {**(set or {}), **settings}
        self._native = _native.Unit(self._name, self._set_options())
        self._restarted()
        # A sweep or another process reads the file again, perhaps from another folder.
        if os.path.isfile(self._name) and ("." in self._name or os.sep in self._name):
            self._name = os.path.abspath(self._name)

    @classmethod
    def _of_a_sweep(cls, name: str, fixed: list[str], varied: list[str]) -> "Unit":
        """Each setting is KEY=VALUE. The varied ones win, whatever types the others name."""
        unit = cls(name)
        unit._native, unit._is_checked = _native.Unit(name, fixed).varied(varied), True
        return unit

    def _restarted(self) -> "Unit":
        """The products that `simulate` runs on it are numbered, and each number has its draws."""
        self._products = itertools.count()
        return self

    def info(self) -> Record:
        """What `guardbit list --unit NAME --json` prints."""
        return self._native.info()

    def instructions(self) -> list[str]:
        return self._native.instructions()

    def __str__(self) -> str:
        return self._native.title()

    def __repr__(self) -> str:
        return f"Unit({self._name!r}" + (f", {self._settings!r})" if self._settings else ")")

    def __reduce__(self) -> tuple[object, ...]:
        return Unit, (self._name, self._settings)

    def _set_options(self) -> list[str]:
        return [
            f"{key}={str(value).lower() if value is None or isinstance(value, bool) else value}"
            for key, value in self._settings.items()
        ]


UnitLike = Unit | Path


def as_unit(unit: UnitLike) -> Unit:
    return unit if isinstance(unit, Unit) else Unit(unit)


def units() -> list[Unit]:
    """The built-in units."""
    return [Unit(name) for name in _native.presets()]
