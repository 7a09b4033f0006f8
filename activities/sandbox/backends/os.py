import sys

from vamp.activities.sandbox.bubblewrap import Bubblewrap
from vamp.activities.sandbox.seatbelt import Seatbelt

BACKEND = Seatbelt if sys.platform == "darwin" else Bubblewrap
