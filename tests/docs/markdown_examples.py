"""Reads the examples of a Markdown page. docs/architecture.md describes the comments."""

import re
import textwrap
from dataclasses import dataclass

from markdown_it import MarkdownIt

COMMENT = re.compile(r"<!--\s*example:\s*(\w+):?(.*?)-->", re.DOTALL)
COMMAND = re.compile(r"(\w+=\S* )*opgauge ")


@dataclass(frozen=True)
class Example:
    line: int
    language: str
    code: str
    mark: str = ""
    detail: str = ""


def commands_of_table(tokens):
    for token in tokens:
        if token.type == "table_close":
            return
        for span in token.children or ():
            if span.type == "code_inline" and COMMAND.match(span.content):
                yield Example(token.map[0] + 1, "sh", span.content)


def read_examples(text):
    """Raises ValueError for a comment that is malformed or marks nothing."""
    tokens = MarkdownIt("commonmark").enable("table").parse(text)
    examples = []
    marks = {}
    for index, token in enumerate(tokens):
        if token.type in ("fence", "code_block"):
            language = token.info.strip() or "sh"
            mark, detail = marks.get(index, ("", ""))
            if language != "text" and mark != "skip":
                examples.append(Example(token.map[0] + 1, language, token.content, mark, detail))
        elif token.type == "html_block" and (comment := COMMENT.match(token.content.strip())):
            line, mark, detail = token.map[0] + 1, comment[1], textwrap.dedent(comment[2]).strip()
            following = tokens[index + 1].type if index + 1 < len(tokens) else ""
            is_block = following in ("fence", "code_block")
            if mark in ("sh", "python") and detail:
                examples.append(Example(line, mark, detail))
            elif mark == "table" and following == "table_open":
                examples += commands_of_table(tokens[index:])
            elif is_block and (mark == "torch" or (mark in ("file", "skip") and detail)):
                marks[index + 1] = mark, detail
            else:
                raise ValueError(f"line {line}: '{mark}' is unknown, incomplete or marks nothing")
    return examples
