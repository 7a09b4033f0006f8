"""Prints where the configuration says that Temporal is. A process of its own keeps pydantic out of the supervisor."""

import json
import sys
from pathlib import Path

from vamp.protocol.errors import VampError
from vamp.settings.config import load_config
from vamp.settings.home import Home

if __name__ == "__main__":
    try:
        print(load_config(Home(Path(sys.argv[1]))).temporal.model_dump_json(include={"address", "namespace"}))
    except VampError as error:
        print(json.dumps({"error": str(error)}))
