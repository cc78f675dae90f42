"""The ways in which a run ends early without a fault of the program."""

from collections.abc import Sequence


class UserError(Exception):
    """A mistake that the user can put right. The message names the cause and the cure.

    The command line prints it and exits with status 2. Any other exception keeps its traceback.
    """


class Stopped(BaseException):
    """The run was told to stop, by SIGTERM or by another of its processes. Like Ctrl-C, it is no `Exception`."""

    def __init__(self, status: int = 143, message: str = "") -> None:
        super().__init__(message)
        self.status = status


def require(condition: object, message: str) -> None:
    """Raises a `UserError` unless `condition` holds."""
    if not condition:
        raise UserError(message)


def listed(items: Sequence[object], most: int, separator: str = ", ") -> str:
    """Returns the first few items for a message, with the number of the others."""
    return separator.join(map(str, items[:most])) + f" and {len(items) - most:,} more" * (len(items) > most)


def require_at_least(least: int, settings: object, group: str, *names: str) -> None:
    """Raises a `UserError` if one of these fields, which are keys under `group` in a config, is below `least`."""
    for name in names:
        value = getattr(settings, name)
        require(value >= least, f"{group}.{name} is {value}. Give {least} or more.")
