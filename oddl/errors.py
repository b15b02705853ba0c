"""The errors that the command line turns into one message and no traceback."""


class UserError(Exception):
    """Bad input or a missing resource. The message names the cause and, if it can, the fix."""


class DataUnavailable(UserError):
    """A data set is absent and could not be downloaded."""
