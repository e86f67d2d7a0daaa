class ClearwayError(Exception):
    """A fault that the user can mend. Its message is one line that names the cause."""


class NotFinite(ClearwayError):
    """A loss, a weight or a result is infinite or not a number, as when training diverges."""
