"""A Jupyter notebook as the text of its cells, to read and to edit."""

import base64
import io
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from vamp.activities.base.results import ToolError
from vamp.activities.workspace.files.text import LINE_END
from vamp.protocol.base import stable_id

HOW_TO_EDIT = "[Edit cells by their text. A new line `[cell: code]` or `[cell: markdown]` starts a new cell]"
MOST_OUTPUT = 2000  # characters of one output
_HEADING = re.compile(r"(?m)^\[cell ?(\d*): (code|markdown|raw)\](?:\r\n?|\n|\Z)")
_COLOURS = re.compile(r"\x1b\[[\d;]*[A-Za-z]")
_PICTURES = ("image/png", "image/jpeg", "image/gif", "image/webp")

Json = dict[str, Any]


@dataclass(frozen=True)
class Notebook:
    source: str
    data: Json

    @classmethod
    def of(cls, path: Path, content: bytes) -> Notebook | None:
        """None unless it is one, of format 4. A damaged one is plain text, so that it can be mended."""
        if path.suffix.lower() == ".ipynb":
            with suppress(ValueError, TypeError, KeyError, RecursionError):
                notebook = cls(content.decode(), json.loads(content))
                if len(_HEADING.findall(notebook.body)) >= len(notebook.data["cells"]):
                    return notebook
        return None

    @property
    def cells(self) -> list[str]:
        cells = enumerate(self.data["cells"], 1)
        return [f"[cell {number}: {cell['cell_type']}]\n{_joined(cell['source'])}\n" for number, cell in cells]

    @property
    def body(self) -> str:
        return "".join(self.cells)

    def outputs(self, index: int) -> Iterator[str | io.BytesIO]:
        """A cell's, as texts and pictures."""
        cell = self.data["cells"][index]
        try:
            bundles = [_bundle(each) for each in cell.get("outputs", ())] + list(cell.get("attachments", {}).values())
            for bundle in bundles:
                if kind := next((kind for kind in _PICTURES if kind in bundle), None):
                    yield io.BytesIO(base64.b64decode(_joined(bundle[kind])))
                elif kind := next((kind for kind in ("text/markdown", "text/plain") if kind in bundle), None):
                    yield _shortened(_COLOURS.sub("", _joined(bundle[kind])).rstrip("\n"))
                else:
                    yield f"[Not shown: {', '.join(bundle)}]"
        except ValueError, TypeError, AttributeError:
            yield "[This output is damaged]"

    def encode(self, body: str) -> bytes:
        """Cells keep their outputs and metadata, and the file its layout."""
        if len(_HEADING.findall(self.body)) != len(self.data["cells"]):
            raise ToolError(
                "A line in one of its cells looks like a cell's heading. Edit this notebook with a command."
            )
        stray, *parts = _HEADING.split(body)
        if stray.strip():
            raise ToolError("Text must be in a cell: start with a line such as `[cell: code]`.")
        unused = {str(number): cell for number, cell in enumerate(self.data["cells"], 1)}
        cells = [
            self._cell(unused.pop(number, None), kind, text.removesuffix("\n"), index)
            for index, (number, kind, text) in enumerate(zip(parts[::3], parts[1::3], parts[2::3], strict=True))
        ]
        layout = re.search(r"\{(\r?\n)([ \t]*)", self.source[:100])
        escapes = self.source.isascii() and not json.dumps(self.data, ensure_ascii=False).isascii()
        text = json.dumps(self.data | {"cells": cells}, indent=layout[2] if layout else None, ensure_ascii=escapes)
        start, end = self.source.index("{"), self.source.rindex("}") + 1
        text = self.source[:start] + LINE_END.sub(layout[1] if layout else "\n", text) + self.source[end:]
        return text.encode(errors="backslashreplace")

    def _cell(self, old: Json | None, kind: str, text: str, index: int) -> Json:
        lines = io.StringIO(text, newline="\n").readlines()
        if old and old["cell_type"] == kind:
            return old if _joined(old["source"]) == text else old | {"source": lines}
        cell: Json = {"cell_type": kind, "metadata": old.get("metadata", {}) if old else {}, "source": lines}
        if self.data.get("nbformat_minor", 0) >= 5:
            cell["id"] = stable_id(self.source, index)[:8]
        return dict(sorted((cell | ({"execution_count": None, "outputs": []} if kind == "code" else {})).items()))


def _bundle(output: Json) -> Json:
    error = [*output.get("traceback", ())] or [f"{output.get('ename')}: {output.get('evalue')}"]
    bundle: Json = output.get("data", {"text/plain": output.get("text", "\n".join(error))})
    return bundle


def _joined(text: str | list[str]) -> str:
    return "".join(text)


def _shortened(text: str) -> str:
    half, over = MOST_OUTPUT // 2, len(text) - MOST_OUTPUT
    return text if over <= 0 else f"{text[:half]}\n[{over:,} characters left out]\n{text[-half:]}"
