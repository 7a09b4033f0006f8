"""The image that a session's containers run, and how it comes to be on the engine."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from vamp.activities.sandbox.layout import digest
from vamp.activities.sandbox.setup import Setup
from vamp.protocol.errors import UsageError, VampError
from vamp.settings.trust import contents, settings_files

if TYPE_CHECKING:
    from docker import APIClient

OWN_IMAGE = "vamp-sandbox:latest"
OWN_DOCKERFILE = Path(__file__).with_name("Dockerfile")
SOURCE_LABEL = "vamp.source"


@dataclass(frozen=True)
class Image:
    tag: str
    dockerfile: Path | None = None  # None for one to pull
    source: str = ""  # a hash of all that the build reads
    base: str | None = None  # the build argument BASE
    context: bool = False  # whether the build may read the files beside the Dockerfile: trust covers a project's
    parent: Image | None = None  # vamp's own, if the Dockerfile starts from it


def names_an_image(setup: Setup) -> bool:
    return bool(setup.config.image or _dockerfile(setup))


def image_of(setup: Setup) -> Image:
    """The project's Dockerfile, else the configured image, else the user's Dockerfile, else vamp's own."""
    base, named, file = setup.site.env.get("VAMP_SANDBOX_BASE"), setup.config.image, _dockerfile(setup)
    own = Image(OWN_IMAGE, OWN_DOCKERFILE, digest(OWN_DOCKERFILE.read_bytes(), base), base)
    in_project = file is not None and file.parent != setup.site.home.root
    if named and not in_project:
        return own if named in (OWN_IMAGE, OWN_IMAGE.removesuffix(":latest")) else Image(named)
    if not file:
        return own
    if b"\0" in (text := file.read_bytes()):
        raise UsageError(f"{file} is UTF-16 or binary, which Docker cannot read. Save it as UTF-8.")
    parent = own if OWN_IMAGE.partition(":")[0].encode() in text else None
    beside = sorted(contents(setup.site.home, setup.site.project).items()) if in_project else []
    source = digest(text, beside, base, parent and parent.source)
    return Image(f"vamp-sandbox:{digest(file)[:12]}", file, source, base, in_project, parent)


def ensure_image(client: APIClient, image: Image, progress: Callable[[str], None]) -> None:
    from docker.errors import ImageNotFound

    try:
        labels = client.inspect_image(image.tag)["Config"].get("Labels") or {}  # type: ignore[no-untyped-call]
        if not image.dockerfile or labels.get(SOURCE_LABEL) == image.source:
            return
    except ImageNotFound:
        pass
    if image.parent:
        ensure_image(client, image.parent, progress)
    if image.dockerfile:
        progress(f"Building the sandbox image {image.tag} from {image.dockerfile}")
        steps = _build(client, image, image.dockerfile)
    else:
        progress(f"Pulling the sandbox image {image.tag}")
        steps = client.pull(image.tag, stream=True, decode=True)
    log = ""
    for step in steps:
        if "error" in step:
            raise VampError(f"Could not get the image {image.tag}: {step['error']}\n{log}".strip())
        text = step.get("stream", "")
        log = (log + text)[-1000:]
        if text.lower().startswith("step "):
            progress(f"{image.tag}: {text.strip()[:100]}")
        elif step.get("status") == "Pull complete":
            progress(f"{image.tag}: pulled layer {step.get('id')}")


def _build(client: APIClient, image: Image, dockerfile: Path) -> Any:
    arguments = {"BASE": image.base} if image.base else {}
    options: dict[str, Any] = {"tag": image.tag, "labels": {SOURCE_LABEL: image.source}, "buildargs": arguments}
    options |= {"rm": True, "forcerm": True, "decode": True}
    if image.context:
        return client.build(path=os.fspath(dockerfile.parent), **options)
    with dockerfile.open("rb") as file:
        return client.build(fileobj=file, **options)


def _dockerfile(setup: Setup) -> Path | None:
    return next(reversed(settings_files(setup.site.home, setup.site.project, "Dockerfile")), None)
