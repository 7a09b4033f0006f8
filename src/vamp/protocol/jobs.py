from vamp.protocol.requests import SessionRequest


class ListJobs(SessionRequest[list[str]]):
    """Gives the ids of the session's background commands that still run."""

    op = "jobs"
