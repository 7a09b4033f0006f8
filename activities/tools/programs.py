"""What hooks and plugins share: they are the user's own programs."""

from typing import Annotated

from pydantic import Field

# A __pycache__ beside a script would be a change to .vamp/, which ends its trust.
PRELUDE = "export PYTHONDONTWRITEBYTECODE=1\n"

Seconds = Annotated[float, Field(gt=0, le=3600)]
