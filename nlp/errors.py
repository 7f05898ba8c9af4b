"""The one kind of failure that is shown to the operator without a traceback."""


class OshaberiError(Exception):
    """Something that the operator can mend. The message is one line: the cause, then the remedy."""


def first_line(error: Exception) -> str:
    """The opening sentence of a library's error, to quote inside one of ours."""
    return str(error).strip().partition("\n")[0].partition(". ")[0] or type(error).__name__
