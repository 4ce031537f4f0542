"""The one error that users are meant to read."""


class InputError(ValueError):
    """Bad input. The message is a plain sentence naming the cause and the place."""


def require(holds: object, fault: str) -> None:
    if not holds:
        raise InputError(fault)
