from vamp import __version__


def version() -> None:
    """Print the version."""
    print(f"vamp {__version__}")
