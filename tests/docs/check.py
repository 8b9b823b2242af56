"""Checks the docs against the code: the reference, the man page, every public name and every link."""

import re
import subprocess
import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
GENERATOR = ROOT / "tools/reference/generate.py"
MAN_PAGE = ROOT / "tools/twinq/twinq.1"


def find_public_names() -> set[str]:
    text = "".join(path.read_text() for path in (ROOT / "core/include").rglob("*.h"))
    return set(re.findall(r"\w+", re.sub(r"/\*.*?\*/", "", text, flags=re.DOTALL)))


def read_outside_code_blocks(page: Path) -> str:
    return re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)


@cache
def find_anchors(page: Path) -> set[str]:
    """The fragments under which GitHub links the page's headings."""
    headings = re.findall(r"^#+ (.*)", read_outside_code_blocks(page), flags=re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def check_reference() -> list[str]:
    """The page must be current, and every public call, field and constant must have a comment."""
    result = subprocess.run([sys.executable, GENERATOR, "--check"], capture_output=True, text=True)
    return [] if result.returncode == 0 else [result.stderr.strip()]


def check_names(page: Path, known: set[str]) -> Iterator[str]:
    # A name that ends in an underscore stands for a family, as in TWQ_FEATURE_*. Anchors are in lower case.
    names = re.findall(r"(?<![\w#])(?:twq|TWQ)_\w*[^\W_]\b", page.read_text())
    for name in sorted(set(names) - known):
        yield f"{page}: {name} is in no public header"


def check_links(page: Path) -> Iterator[str]:
    prose = re.sub(r"`[^`]*`", "", read_outside_code_blocks(page))
    for path, fragment in re.findall(r"\]\((?!\w+://)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        if not target.exists():
            yield f"{page}: the link to {path} leads nowhere"
        elif fragment and fragment not in find_anchors(target):
            yield f"{page}: {target.name} has no heading for the link #{fragment}"


def check_man_page() -> Iterator[str]:
    flags = set(re.findall(r"--([a-z][a-z-]*)", MAN_PAGE.read_text().replace("\\-", "-")))
    for source in sorted(MAN_PAGE.parent.rglob("*.c")):
        for flag in re.findall(r'\{"([a-z-]+)", (?:no|required|optional)_argument', source.read_text()):
            if flag not in flags:
                yield f"{MAN_PAGE}: --{flag} is missing"


def main() -> int:
    known = find_public_names()
    faults = [*check_reference(), *check_man_page()]
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("examples/*.md")]:
        faults += check_names(page, known)
        faults += check_links(page)
    for fault in faults:
        print(fault, file=sys.stderr)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
