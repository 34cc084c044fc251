"""The error raised for anything that a user can put right."""


class InputError(ValueError):
    """A file, question or option is wrong. The message says where, what was found and what to do."""
