"""The error that blames the input, not the program."""


class UserError(Exception):
    """A mistake that the user can put right. The message names the cause and the cure.

    The command line prints it and exits with status 2. Any other exception keeps its traceback.
    """


def require(condition: object, message: str) -> None:
    """Raises a `UserError` unless `condition` holds."""
    if not condition:
        raise UserError(message)
