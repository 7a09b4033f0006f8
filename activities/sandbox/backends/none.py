from vamp.activities.sandbox.local import Local

BACKEND = Local
