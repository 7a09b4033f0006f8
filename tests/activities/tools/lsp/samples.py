"""A small project in each language: a library with `greet`, and a file that calls it after some non-ASCII text."""

from typing import NamedTuple

WIDE = "😀😀😀😀😀😀 naïve 日本語"  # enough that a column in bytes or in code points would miss the name


class Sample(NamedTuple):
    files: dict[str, str]
    library: str
    defined: int
    caller: str
    called: int
    mistake: str  # a line to append to the caller, which names the undefined `missing`


SAMPLES = {
    "python": Sample(
        {
            "lib.py": 'def greet(name: str) -> str:\n    """Says héllo."""\n    return name\n',
            "main.py": f'from lib import greet\n\nprint("{WIDE} greet", greet("x"))\n',
        },
        *("lib.py", 1, "main.py", 3, "print(missing)\n"),
    ),
    "go": Sample(
        {
            "go.mod": "module sample\n\ngo 1.20\n",
            "lib.go": "package main\n\n// Says héllo.\nfunc greet(name string) string { return name }\n",
            "main.go": f'package main\n\nfunc main() {{ println("{WIDE} greet", greet("x")) }}\n',
        },
        *("lib.go", 4, "main.go", 3, "var _ = missing\n"),
    ),
    "typescript": Sample(
        {
            "lib.ts": "/** Says héllo. */\nexport function greet(name: string): string { return name; }\n",
            "main.ts": f'import {{ greet }} from "./lib";\n\nconsole.log("{WIDE} greet", greet("x"));\n',
        },
        *("lib.ts", 2, "main.ts", 3, "console.log(missing);\n"),
    ),
    "lua": Sample(
        {
            "lib.lua": "local M = {}\n--- Says héllo.\nfunction M.greet(name) return name end\nreturn M\n",
            "main.lua": f'local lib = require("lib")\n\nprint("{WIDE} greet", lib.greet("x"))\n',
        },
        *("lib.lua", 3, "main.lua", 3, "goto missing\n"),
    ),
    "c": Sample(
        {
            "lib.h": "// Says héllo.\nstatic inline int greet(const char *name) { return *name; }\n",
            "main.c": f'#include "lib.h"\n\nint main(void) {{ return sizeof "{WIDE} greet" + greet("x"); }}\n',
        },
        *("lib.h", 2, "main.c", 3, "int other(void) { return missing; }\n"),
    ),
}
