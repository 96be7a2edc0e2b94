"""The likely fix for a YAML syntax error. It never quotes the line, which may hold a credential."""

import re

from reread.contract.mistake import Mistake
from reread.contract.syntax.common import too_deep

_BREAK = "\r\n|[\r\n\x85\u2028\u2029]"
_UNPRINTABLE = "[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x84\x86-\x9f\ufffe\uffff]"
_QUOTED_OR_COMMENT = r"""(?<![^\s\[{,:])(?:"(?:[^"\\]|\\.)*"|'[^']*')|(?<!\S)#.*"""
_LOOKED_AT = 2000  # characters of a line

_QUOTE_IT = "Put the value in quotes."
_BY_PROBLEM = {
    "escape": "Inside double quotes a backslash starts an escape. Use single quotes for a path or a regex.",
    "hexdecimal": "Inside double quotes a backslash starts an escape. Use single quotes for a path.",
    "quoted scalar": "Close the quote that opens here.",
    "an alias": "Put a value that starts with `*` in quotes.",
    "an anchor": "Put a value that starts with `&` in quotes.",
    "cannot start any token": _QUOTE_IT,
    "mapping values are not": "Put a value that holds `: ` in quotes, or else check this line's indentation.",
    "expected ':'": "Write `key: value`, with a space after the colon.",
    "flow mapping": "Close the `{`, put commas between entries, and quote values that hold punctuation.",
    "flow sequence": "Close the `[`, put commas between entries, and quote values that hold punctuation.",
    "block scalar": "Put a value that starts with `>` or `|` in quotes.",
}


def split_lines(text: str) -> list[str]:
    return re.split(_BREAK, text)


def unquoted(token: str) -> str:
    return f'YAML reads an unquoted {token} as a mapping. Put the whole value in quotes: "{token}".'


def yaml_mistake(error: Exception, text: str) -> Mistake:
    lines = split_lines(text)
    mark, opening = getattr(error, "problem_mark", None), getattr(error, "context_mark", None)
    if mark is None:
        return _unprintable(lines)
    problem, context = str(getattr(error, "problem", "")), str(getattr(error, "context", ""))
    if "nesting depth" in problem:  # the scanner looks ahead, and has a limit of its own
        return too_deep(mark.line + 1)
    at = min(mark.line, len(lines) - 1)
    # The parser notices an unclosed quote or bracket, or a missing colon, only further on.
    began = opening.line if opening and re.search("flow (m|s)|quoted|simple key", context) else at
    for number in dict.fromkeys((at, began)):
        if fix := _by_line(lines[number][:_LOOKED_AT], in_flow="flow" in context):
            return Mistake((), f"This is not valid YAML. {fix}", number + 1)
    fixes = (fix for sign, fix in _BY_PROBLEM.items() if sign in f"{problem} {context}")
    fix = next(fixes, "Check the indentation and the quotes, here and on the line above.")
    if began != at and "escape" not in problem:
        return Mistake((), f"This is not valid YAML: {problem} by line {at + 1}. {fix}", began + 1)
    return Mistake((), f"This is not valid YAML: {problem}. {fix}", at + 1)


def _by_line(line: str, in_flow: bool) -> str | None:
    bare = re.sub(_QUOTED_OR_COMMENT, '""', line)
    if re.match(r"[ -]*\t", bare):
        return "Indent with spaces, not tabs."
    if re.match(" *\xa0", bare):
        return "Indent with plain spaces: this line has no-break spaces."
    if re.search(r"(?<![^\s\[{,])[“‘„]", bare):
        return 'Use straight quotes ("), not curly ones.'
    token = re.search(r"\$?\{\w[\w .-]*\}", bare)
    if token and '"' not in bare[token.end() : token.end() + 1]:
        starts_value = bare[: token.start()].rstrip().endswith((":", "-")) and token[0][0] == "{"
        if in_flow or starts_value:
            return unquoted(token[0])
    return "Use spaces, not tabs." if "\t" in bare else None


def _unprintable(lines: list[str]) -> Mistake:
    for number, line in enumerate(lines, 1):
        if found := re.search(_UNPRINTABLE, line):
            problem = f"The control character U+{ord(found[0]):04X} cannot stand in a contract."
            return Mistake((), f"{problem} Remove it, and save the file as plain UTF-8 text.", number)
    return Mistake((), "This is not valid YAML. Save the file as plain UTF-8 text.")
