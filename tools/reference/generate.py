#!/usr/bin/env python3
"""Generates docs/reference.md from the public headers, and reports what they leave unexplained."""

import argparse
import sys
from pathlib import Path

from faults import find_faults
from headers import Header, HeaderError, read_header
from page import Page

ROOT = Path(__file__).resolve().parents[2]

# The order in which a newcomer meets the headers. Any others follow in alphabetical order.
READING_ORDER = ["twinq", "base", "context", "device", "buffer", "kernel", "queue", "graph"]
READING_ORDER += ["gemm", "tuning", "reduce", "scan", "sort", "attention", "convolution", "choice"]


def reading_place(path: Path) -> tuple[int, Path]:
    return READING_ORDER.index(path.stem) if path.stem in READING_ORDER else len(READING_ORDER), path


def read_headers(folder: Path) -> list[Header]:
    headers = []
    for path in sorted(folder.rglob("*.h"), key=reading_place):
        try:
            headers.append(read_header(path.relative_to(folder).as_posix(), path.read_text()))
        except HeaderError as error:
            sys.exit(f"{path}: {error}")
    return headers


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--headers", type=Path, default=ROOT / "core/include", help="the folder to read")
    parser.add_argument("--page", type=Path, default=ROOT / "docs/reference.md", help="the file to write")
    parser.add_argument("--check", action="store_true", help="write nothing, and fail if the page is stale")
    options = parser.parse_args()

    headers = read_headers(options.headers)
    faults = list(find_faults(headers))
    text = Page(headers).render()
    if not options.check:
        options.page.write_text(text)
    elif not options.page.exists() or options.page.read_text() != text:
        faults.append(f"{options.page} is stale: run tools/reference/generate.py")
    for fault in faults:
        print(fault, file=sys.stderr)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
