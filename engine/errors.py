"""The one error that users are meant to read."""


class InputError(ValueError):
    """Bad input. The message is a plain sentence naming the cause and the place."""
