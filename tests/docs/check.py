"""Checks the docs against the code: the reference, the man page, every name and every link."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
REFERENCE = ROOT / "docs/reference.md"
MAN_PAGE = ROOT / "tools/twinq/twinq.1"


def read_headers() -> str:
    text = "".join(path.read_text() for path in sorted((ROOT / "core/include").rglob("*.h")))
    return re.sub(r"/\*.*?\*/", "", text, flags=re.DOTALL)


def find_prototypes(prefix: str, text: str) -> dict[str, str]:
    found = re.findall(rf"^{prefix}(\w[\w ]*[ *](twq_\w+)\([^;{{]*\))", text, flags=re.MULTILINE)
    return {name: "".join(prototype.split()) for prototype, name in found}


def check_reference(headers: str) -> Iterator[str]:
    reference = REFERENCE.read_text()
    declared = find_prototypes("(?:TWQ_API|static inline) ", headers)
    documented = find_prototypes("", reference)
    for name in sorted(declared.keys() | documented.keys()):
        if declared.get(name) != documented.get(name):
            yield f"{REFERENCE}: the prototype of {name} differs from the header's"
        if f"\n| `{name}` | " not in reference:
            yield f"{REFERENCE}: {name} has no description"
    for status in re.findall(r"\bTWQ_ERROR_\w+", headers):
        if f"`{status}`" not in reference:
            yield f"{REFERENCE}: {status} has no description"


def check_page(page: Path, headers: str) -> Iterator[str]:
    text = page.read_text()
    known = set(re.findall(r"\w+", headers))
    # A name that ends in an underscore stands for a family, as in TWQ_FEATURE_*.
    for name in sorted(set(re.findall(r"\b(?:twq|TWQ)_\w*[^\W_]\b", text)) - known):
        yield f"{page}: {name} is in no public header"
    prose = re.sub(r"```.*?```|`[^`]*`", "", text, flags=re.DOTALL)
    for target in re.findall(r"\]\((?!\w+://)([^)#]+)", prose):
        if not (page.parent / target).exists():
            yield f"{page}: the link to {target} leads nowhere"


def check_man_page() -> Iterator[str]:
    flags = set(re.findall(r"--([a-z][a-z-]*)", MAN_PAGE.read_text().replace("\\-", "-")))
    for source in sorted(MAN_PAGE.parent.rglob("*.c")):
        for flag in re.findall(r'\{"([a-z-]+)", (?:no|required|optional)_argument', source.read_text()):
            if flag not in flags:
                yield f"{MAN_PAGE}: --{flag} is missing"


def main() -> int:
    headers = read_headers()
    faults = [*check_reference(headers), *check_man_page()]
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("examples/*.md")]:
        faults += check_page(page, headers)
    for fault in faults:
        print(fault, file=sys.stderr)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
