from vamp.settings.secrets.names import is_credential_file

__all__ = ["is_credential_file"]
