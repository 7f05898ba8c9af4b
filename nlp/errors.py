"""The one kind of failure that is shown to the operator without a traceback."""


class OshaberiError(Exception):
    """Something that the operator can mend. The message is one line: the cause, then the remedy."""
