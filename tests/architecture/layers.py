"""Checks the source tree against docs/architecture.md.

Usage: layers.py [ROOT]

The page's table of layers is the rule for includes, so the two cannot drift apart. This also checks the
page's other rules: that the operating system and the backends' names stay where they belong.
"""

import os
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

COMMAND_FOLDER = "tools/twinq"
SOURCE_FOLDERS = ("core", "backends", "cuda", "shaders", COMMAND_FOLDER)
HOST_SUFFIXES = {".c", ".h", ".cpp"}
DEVICE_SUFFIXES = {".cu", ".cuh", ".comp", ".glsl"}
INCLUDE_FOLDERS = ("core/include", "core", COMMAND_FOLDER, ".")

ISO_C_HEADER = re.compile(
    r"(assert|ctype|errno|fenv|float|inttypes|limits|math|setjmp|string|time"
    r"|std(align|arg|atomic|bool|def|int|io|lib|noreturn))\.h|exception|new"
)
COMPILER_HEADER = re.compile(r"(glslang|spirv|spirv-tools)/.*")
VENDOR_HEADER = re.compile(r"(cuda\w*|nvrtc|nvtx3/\w+|volk|vulkan/\w+)\.h")


@dataclass(frozen=True)
class TextRule:
    """Within the `applies` folders, the code in `pattern` may appear only in the `allowed` ones."""

    pattern: str
    applies: tuple[str, ...]
    allowed: tuple[str, ...]


TEXT_RULES = (
    TextRule(
        r'\b(?:get|set|unset)env\b|\.so\b(?=[^"\n]*")|"/(?:dev|etc|proc|sys|tmp|usr)\b',
        SOURCE_FOLDERS,
        ("core/base/os",),
    ),
    TextRule(
        r"\bTWQ_BACKEND_(?:CUDA|VULKAN)\b|\bTWINQ_WITH_CUDA\b",
        ("core", "cuda", "shaders"),
        ("core/include", "core/runtime/interop"),
    ),
)


def is_within(path: str, *folders: str) -> bool:
    """Whether the path is, or lies in, one of the folders. A `*` in a folder stands for any one name."""
    parts = path.split("/")
    for folder in folders:
        wanted = folder.split("/")
        if len(parts) >= len(wanted) and all(a in (b, "*") for a, b in zip(wanted, parts, strict=False)):
            return True
    return False


class Layers:
    """The table under the heading "Layers": each layer, and the layers or files that it may include."""

    def __init__(self, page: str) -> None:
        section = page.partition("\n## Layers\n")[2].partition("\n## ")[0]
        self.includes: dict[str, list[str]] = {}
        for layer, included in re.findall(r"^\| `([^`]+)` \|.*\|([^|]*)\|$", section, flags=re.MULTILINE):
            self.includes[layer] = re.findall(r"`([^`]+)`", included)

    def layer_of(self, path: str) -> str | None:
        """The most specific layer that holds the path."""
        holding = [layer for layer in self.includes if is_within(path, layer)]
        return max(holding, key=lambda layer: (layer.count("/"), "*" not in layer), default=None)

    def reachable(self, layer: str) -> set[str]:
        """All that the layer may include, directly or through other layers."""
        found: set[str] = set()
        waiting = [layer]
        while waiting:
            for included in set(self.includes.get(waiting.pop(), [])) - found:
                found.add(included)
                waiting.append(included)
        return found

    def allows(self, source: str, header: str) -> bool:
        layer = self.layer_of(source)
        if layer is None:
            return False
        if layer == self.layer_of(header):
            # Each folder that a * stands for is a layer of its own.
            depth = layer.count("/") + 1
            return source.split("/")[:depth] == header.split("/")[:depth]
        return not {header, self.layer_of(header)}.isdisjoint(self.reachable(layer))


def find_sources(root: Path) -> list[str]:
    paths = (path for folder in SOURCE_FOLDERS for path in (root / folder).rglob("*"))
    suffixes = HOST_SUFFIXES | DEVICE_SUFFIXES
    return sorted(path.relative_to(root).as_posix() for path in paths if path.suffix in suffixes)


def read_code(path: Path) -> str:
    """The file with its comments blanked out, and every line where it was."""
    string_or_comment = r'("(?:\\.|[^"\\\n])*"|\'(?:\\.|[^\'\\\n])\')|/\*.*?\*/|//[^\n]*'
    return re.sub(
        string_or_comment,
        lambda found: found[1] or "\n" * found[0].count("\n"),
        path.read_text(),
        flags=re.DOTALL,
    )


def resolve(root: Path, source: str, name: str) -> str | None:
    """The project's file that an include names, or None for one from outside."""
    for folder in (str(PurePosixPath(source).parent), *INCLUDE_FOLDERS):
        if (root / folder / name).is_file():
            return os.path.normpath(f"{folder}/{name}")
    return None


def may_include_outside(source: str, name: str) -> bool:
    """Whether the source may include this header, which is not the project's."""
    if is_within(source, "core/base/os") or PurePosixPath(source).suffix in DEVICE_SUFFIXES:
        return True
    if name in ("jansson.h", "png.h"):
        return is_within(source, COMMAND_FOLDER)
    if VENDOR_HEADER.fullmatch(name):
        return is_within(source, "backends", "core/include", "core/runtime/interop")
    return bool(ISO_C_HEADER.fullmatch(name) or COMPILER_HEADER.fullmatch(name))


def check_source(root: Path, layers: Layers, source: str) -> Iterator[str]:
    layer = layers.layer_of(source)
    if layer is None:
        yield f"{source}: is in none of the layers"
        return
    rules = [rule for rule in TEXT_RULES if is_within(source, *rule.applies)]
    for number, line in enumerate(read_code(root / source).splitlines(), start=1):
        if include := re.match(r'\s*#\s*include\s*["<]([^">]+)', line):
            header = resolve(root, source, include[1])
            if header is not None and not layers.allows(source, header):
                yield f"{source}:{number}: {layer} may not include {header}"
            if header is None and not may_include_outside(source, include[1]):
                yield f"{source}:{number}: {layer} may not include the outside header {include[1]}"
        for rule in rules:
            if (found := re.search(rule.pattern, line)) and not is_within(source, *rule.allowed):
                yield f"{source}:{number}: {found[0]} belongs in {' or '.join(rule.allowed)}"


def check_table(root: Path, layers: Layers) -> Iterator[str]:
    for layer, included in layers.includes.items():
        for name in (layer, *included):
            if not any(root.glob(name)):
                yield f"docs/architecture.md: {name} does not exist"
        if layer in layers.reachable(layer):
            yield f"docs/architecture.md: {layer} includes itself through other layers"


def check_tree(root: Path) -> list[str]:
    layers = Layers((root / "docs/architecture.md").read_text())
    faults = list(check_table(root, layers))
    for source in find_sources(root):
        faults += check_source(root, layers, source)
    return faults


def main() -> int:
    faults = check_tree(Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).resolve().parents[2])
    for fault in faults:
        print(fault, file=sys.stderr)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
