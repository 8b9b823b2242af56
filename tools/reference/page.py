"""Lays the declarations of the headers out as one Markdown page.

In a comment, an empty line separates paragraphs, "- " begins an item of a list, and four spaces begin a line
of code. A first word such as "Threads:" is set in bold. Text in backticks stays as it is. Elsewhere, a
public name or a page under docs/ becomes a link.
"""

import re

from headers import Declaration, Header, Member

PREAMBLE = """# Reference

Every public call, type and constant. This page is generated from the headers in `core/include` by
`tools/reference/generate.py`, so edit those. [The API guide](api.md) shows how the calls fit together."""

# Code in backticks, a public name with any field or trailing star, or the path of a page.
MENTION = re.compile(r"`[^`]*`|\b(?P<name>(?:twq|TWQ)_\w+(?:\*|\.[a-z]\w*)?)|\bdocs/(?P<page>[\w-]+\.md)")


def anchor(heading: str) -> str:
    """The fragment under which GitHub links a heading."""
    return re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")


def link_to(heading: str, code: str = "") -> str:
    """A link to a heading of this page, which shows `code`, or else the heading."""
    return f"[`{code or heading}`](#{anchor(heading)})"


def find_sections(headers: list[Header]) -> dict[str, str]:
    """The heading under which each public name is described. A field is named `struct.field`."""
    sections: dict[str, str] = {}
    for header in headers:
        for declaration in header.declarations:
            names = [declaration.name]
            names += [constant.names[0] for constant in declaration.constants]
            names += [f"{declaration.name}.{name}" for member in declaration.fields for name in member.names]
            sections |= dict.fromkeys(names, declaration.name)
    return sections


class Page:
    def __init__(self, headers: list[Header]) -> None:
        self.headers = headers
        self.sections = find_sections(headers)
        self.heading = ""  # Of the section being written, whose own names need no link.

    def link(self, mention: re.Match[str]) -> str:
        if mention["page"]:
            return f"[{mention[0]}]({mention['page']})"
        if not mention["name"]:
            return mention[0]
        section = self.sections.get(mention["name"], self.heading)
        return f"`{mention[0]}`" if section == self.heading else link_to(section, mention[0])

    def paragraph(self, text: str) -> str:
        if text.startswith("    "):
            return "```text\n" + re.sub(r"(?m)^    ", "", text) + "\n```"
        return re.sub(r"^[A-Z][a-z]+:", r"**\g<0>**", MENTION.sub(self.link, text))

    def prose(self, comment: str) -> list[str]:
        return [self.paragraph(text) for text in comment.split("\n\n") if text]

    def table(self, titles: str, members: list[Member]) -> list[str]:
        rows = [f"| {titles} | Meaning |", "| --- | --- | --- |"]
        for member in members:
            names = ", ".join(f"`{name}`" for name in member.names)
            known_type = member.detail.removeprefix("const ").rstrip(" *")
            detail = f"`{member.detail}`"
            if known_type in self.sections:
                detail = link_to(self.sections[known_type], member.detail)
            meaning = "<br><br>".join(self.prose(member.comment)).replace("\n", " ").replace("|", "\\|")
            rows.append(f"| {names} | {detail} | {meaning} |")
        return ["\n".join(rows)] if members else []

    def section(self, declaration: Declaration) -> list[str]:
        self.heading = declaration.name
        return [
            f"### `{declaration.name}`",
            *([f"```c\n{declaration.code}\n```"] if declaration.code else []),
            *self.prose(declaration.comment),
            *self.table("Field | Type", declaration.fields),
            *self.table("Constant | Value", declaration.constants),
        ]

    def contents(self) -> str:
        rows = ["| Header | Calls |", "| --- | --- |"]
        for header in self.headers:
            calls = [link_to(declaration.name) for declaration in header.declarations if declaration.is_call]
            rows.append(f"| {link_to(header.name)} | {', '.join(calls) or 'The rules for all calls'} |")
        return "\n".join(rows)

    def render(self) -> str:
        blocks = [PREAMBLE, self.contents()]
        for header in self.headers:
            self.heading = header.name
            blocks += [f"## `{header.name}`", *self.prose(header.comment)]
            for declaration in header.declarations:
                blocks += self.section(declaration)
        return "\n\n".join(blocks) + "\n"
