"""Finds what the headers leave unexplained."""

from collections.abc import Iterator

from headers import Header
from page import MENTION, find_sections


def list_comments(header: Header) -> Iterator[tuple[str, str]]:
    """The name and the comment of everything in the header that must have one."""
    yield "the header", header.comment
    for declaration in header.declarations:
        if declaration.needs_comment:
            yield declaration.name, declaration.comment
        for constant in declaration.constants:
            yield constant.names[0], constant.comment
        for member in declaration.fields:
            yield f"{declaration.name}.{member.names[0]}", member.comment


def find_faults(headers: list[Header]) -> Iterator[str]:
    known = find_sections(headers)
    for header in headers:
        for name, comment in list_comments(header):
            if not comment:
                yield f"{header.name}: {name} has no comment"
            for mention in MENTION.finditer(comment):
                if mention["name"] and mention["name"] not in known:
                    yield f"{header.name}: the comment of {name} names {mention[0]}, which does not exist"
        for declaration in header.declarations:
            if declaration.is_exported and not declaration.comment.split("\n\n")[-1].startswith("Threads:"):
                yield f'{header.name}: the comment of {declaration.name} does not end with "Threads: ..."'
