import time

PATIENCE = 300  # seconds: far more than any step needs, even on a loaded machine


def wait_for(condition, what="a condition", timeout=PATIENCE):
    """Returns the condition's first true value."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"Timed out waiting for {what}"
        time.sleep(0.02)
    return value
