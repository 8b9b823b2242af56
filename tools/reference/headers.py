"""Reads the public headers into declarations, each with its comment.

This is not a C parser. It knows the few forms that the headers use, as clang-format lays them out, and
refuses anything else, so that no declaration can be left out of the reference unnoticed.

A comment belongs to the declaration directly below it, or to the member that it follows on one line.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

COMMENT = r"/\*(?:[^*]|\*(?!/))*\*/"

# The forms of a top-level declaration, tried in this order.
FORMS = {
    "skipped": r"\#include .*|\#ifndef \w+_H\n\#define \w+_H|\#endif|struct \w+;",
    "conditional": r"\#ifdef (?s:.*?)\n\#endif",
    "macro": r"\#define \w+ .+",
    "enum": r"enum \{(?s:.*?)\};",
    "struct": r"typedef struct \w+ \{(?s:.*?)\n\} \w+;",
    "typedef": r"typedef [^;{]+;",
    "call": r"TWQ_API [^;{]+;",
    "inline": r"static inline [^;{]+ \{(?s:.*?)\n\}",
}
DECLARATION = re.compile(
    rf"\s*(?:(?P<comment>{COMMENT})\n)?(?:"
    + "|".join(f"(?P<{form}>{pattern})" for form, pattern in FORMS.items())
    + ")"
)
MEMBER = re.compile(
    rf"\s*(?:(?P<above>{COMMENT})\n *)?(?P<code>[^/\n]+?)[,;](?: +(?P<beside>{COMMENT}))? *\n"
)
UNION = re.compile(r"union \{\n(?P<body>.*?) *\} (?P<name>\w+);", re.DOTALL)


class HeaderError(Exception):
    """A header holds text that is in none of the known forms."""


@dataclass
class Member:
    """A constant, or the fields that one line of a struct declares."""

    names: list[str]
    detail: str  # A constant's value, or the fields' type.
    comment: str


@dataclass
class Declaration:
    """A call, a type, a macro or a set of constants."""

    name: str
    comment: str
    code: str = ""  # The prototype or typedef to show, if any.
    is_call: bool = False
    is_exported: bool = False
    needs_comment: bool = True
    fields: list[Member] = field(default_factory=list)
    constants: list[Member] = field(default_factory=list)


@dataclass
class Header:
    name: str  # As a program includes it.
    comment: str
    declarations: list[Declaration]


def comment_text(comment: str | None) -> str:
    """The text of a C comment, without its markers but with its line breaks and indentation."""
    return re.sub(r"(?m)^ *\*( |$)", "", comment[2:-2]).strip() if comment else ""


def scan(pattern: re.Pattern[str], text: str) -> Iterator[re.Match[str]]:
    """Matches the pattern again and again until the text is used up."""
    position = 0
    while rest := text[position:].strip():
        match = pattern.match(text, position)
        if not match:
            raise HeaderError(f"the reference cannot show this: {rest.splitlines()[0]}")
        yield match
        position = match.end()


def read_members(code: str) -> Iterator[tuple[str, str]]:
    """The code and the comment of each member between the braces."""
    for match in scan(MEMBER, code[code.index("{") + 1 : code.rindex("}")]):
        yield match["code"], comment_text(match["above"] or match["beside"])


def read_constants(code: str) -> Iterator[Member]:
    for member, comment in read_members(code):
        name, _, value = member.partition(" = ")
        if not value:
            raise HeaderError(f"the constant {name} needs an explicit value")
        yield Member([name], value, comment)


def flatten_union(union: re.Match[str]) -> str:
    """Spells each member of a union as a field such as `value.integer`."""
    return re.sub(r"(?m)^([\w *]+?)(\w+);", rf"\1{union['name']}.\2;", union["body"])


def read_fields(code: str) -> Iterator[Member]:
    for member, comment in read_members(UNION.sub(flatten_union, code)):
        match = re.fullmatch(r"([\w *]+?[ *])([\w.]+(?:, \w+)*)(\[\w+\])?", member)
        if not match:
            raise HeaderError(f"the reference cannot show this field: {member}")
        yield Member(match[2].split(", "), match[1].strip() + (match[3] or ""), comment)


def declared_name(code: str) -> str:
    """The name before the parameter list, or else the last one."""
    return code.partition("(")[0].split()[-1].strip("*;")


def family_name(constants: list[Member]) -> str:
    """What a set of constants with no type is called: TWQ_GEMM_*, say, or the name of its only constant."""
    first = constants[0].names[0]
    return first if len(constants) == 1 else "_".join(first.split("_")[:2]) + "_*"


def read_declaration(form: str, code: str, comment: str) -> Declaration:
    if form == "conditional":
        names = set(re.findall(r"#define (\w+)", code))
        if len(names) != 1:
            raise HeaderError(f"an #ifdef must define one macro, not {sorted(names)}")
        return Declaration(names.pop(), comment)
    if form == "macro":
        _, name, value = code.split(" ", 2)
        value = re.sub(r"^\((.*)\)$", r"\1", value)
        return Declaration("", "", needs_comment=False, constants=[Member([name], value, comment)])
    if form == "enum":
        return Declaration("", comment, constants=list(read_constants(code)))
    if form == "struct":
        return Declaration(code.split()[2], comment, fields=list(read_fields(code)))
    if form == "inline":
        code = code[: code.index(" {")] + ";"
    if form == "call":
        # Parameters on later lines stay aligned with those on the first.
        code = code.removeprefix("TWQ_API ").replace("\n" + " " * len("TWQ_API "), "\n")
    is_call = form in ("call", "inline")
    return Declaration(declared_name(code), comment, code, is_call=is_call, is_exported=form == "call")


def read_header(name: str, text: str) -> Header:
    header = Header(name, "", [])
    previous_form = ""
    for match in scan(DECLARATION, text):
        form, comment = match.lastgroup or "", comment_text(match["comment"])
        if form == "skipped":
            header.comment = header.comment or comment
        else:
            declaration = read_declaration(form, match[form], comment)
            # Constants belong to the typedef directly above them, and macros also to the macros before them.
            follows_typedef = previous_form == "typedef" and not match[0].startswith("\n\n")
            if declaration.constants and (follows_typedef or form == previous_form == "macro"):
                header.declarations[-1].constants += declaration.constants
            else:
                header.declarations.append(declaration)
        previous_form = form
    for declaration in header.declarations:
        declaration.name = declaration.name or family_name(declaration.constants)
    return header
