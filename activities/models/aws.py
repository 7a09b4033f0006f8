"""Prints the credentials and the region that AWS's tools would use, as LiteLLM's arguments.

It is a program, run in the user's environment, since botocore reads no other than its process's.
"""

import json
import sys


def main(profile: str | None = None) -> None:
    import botocore.exceptions
    import botocore.session

    try:
        session = botocore.session.Session(profile=profile)
        if (found := session.get_credentials()) is None:
            raise botocore.exceptions.NoCredentialsError
        frozen, region = found.get_frozen_credentials(), session.get_config_variable("region")
    except (botocore.exceptions.BotoCoreError, botocore.exceptions.ClientError) as error:
        print(json.dumps({"error": str(error)}))
        return
    arguments = {
        "aws_access_key_id": frozen.access_key,
        "aws_secret_access_key": frozen.secret_key,
        "aws_session_token": frozen.token,
        "aws_region_name": region,
    }
    print(json.dumps({name: value for name, value in arguments.items() if value}))


if __name__ == "__main__":
    main(*sys.argv[1:])
