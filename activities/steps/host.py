"""All the sessions of one worker."""

from vamp.activities.base.log.session_log import SessionLog
from vamp.activities.steps.parts import Parts
from vamp.activities.steps.session import Session


class Host(Parts):
    def session(self, log: SessionLog) -> Session:
        return Session.of(self, log)
