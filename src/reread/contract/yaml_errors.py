"""The likely fix for a YAML syntax error. The line is never quoted, since it may hold a credential."""

import re

from reread.contract.mistake import Mistake, too_deep
from reread.model.phrases import Phrase, say

_UNPRINTABLE = "[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x84\x86-\x9f\ufffe\uffff]"
_QUOTED_OR_COMMENT = r"""(?<![^\s\[{,:])(?:"(?:[^"\\]|\\.)*"|'[^']*')|(?<!\S)#.*"""
_CHARACTERS_LOOKED_AT = 2000

_BACKSLASH = say(
    "Inside double quotes a backslash starts an escape. Use single quotes for a path or a regex."
)
# The keys are pieces of PyYAML's messages, with its own spelling.
_FIX_BY_PROBLEM = {
    "escape": _BACKSLASH,
    "hexdecimal": _BACKSLASH,
    "quoted scalar": say("Close the quote that opens here."),
    "an alias": say("Put a value that starts with `*` in quotes."),
    "an anchor": say("Put a value that starts with `&` in quotes."),
    "cannot start any token": say("Put the value in quotes."),
    "mapping values are not": say(
        "Put a value that holds `: ` in quotes, or else check this line's indentation."
    ),
    "expected ':'": say("Write `key: value`, with a space after the colon."),
    "flow mapping": say(
        "Close the `{bracket}`, put commas between entries, and quote values that hold punctuation.",
        bracket="{",
    ),
    "flow sequence": say(
        "Close the `{bracket}`, put commas between entries, and quote values that hold punctuation.",
        bracket="[",
    ),
    "block scalar": say("Put a value that starts with `>` or `|` in quotes."),
}


def split_lines(text: str) -> list[str]:
    """Split a text where YAML counts a new line."""
    return re.split("\r\n|[\r\n\x85\u2028\u2029]", text)


def needs_quotes(placeholder: str) -> Phrase:
    return say(
        'YAML reads an unquoted {placeholder} as a mapping. Put the whole value in quotes: "{placeholder}".',
        placeholder=placeholder,
    )


def yaml_mistake(error: Exception, text: str) -> Mistake:
    """Turn PyYAML's error into one that names the line to mend, and how."""
    lines = split_lines(text)
    mark, opening = getattr(error, "problem_mark", None), getattr(error, "context_mark", None)
    if mark is None:
        return _unprintable_character(lines)
    problem, context = str(getattr(error, "problem", "")), str(getattr(error, "context", ""))
    if "nesting depth" in problem:  # The scanner looks ahead, and has a limit of its own.
        return too_deep(mark.line + 1)
    if "single document" in context:
        return Mistake((), say("A contract is one YAML document. Remove this `---`."), line=mark.line + 1)
    if wrapping := _wrapping(text):
        return wrapping
    noticed = min(mark.line, len(lines) - 1)
    # The parser notices an unclosed quote or bracket, or a missing colon, only further on.
    began = opening.line if opening and re.search("flow (m|s)|quoted|simple key", context) else noticed
    # With a no-break space after its colon, a key runs on into the next line.
    for index in dict.fromkeys((began, noticed, max(noticed - 1, 0))):
        if re.match(r"[ -]*[\w.-]+:\xa0", lines[index]):
            space = say("Put a plain space after the colon: this line has a no-break space there.")
            return Mistake((), say("This is not valid YAML."), space, line=index + 1)
    for index in dict.fromkeys((noticed, began)):
        if line_fix := _fix_for_line(lines[index][:_CHARACTERS_LOOKED_AT], in_brackets="flow" in context):
            return Mistake((), say("This is not valid YAML."), line_fix, line=index + 1)
    fixes = (fix for sign, fix in _FIX_BY_PROBLEM.items() if sign in f"{problem} {context}")
    fix = next(fixes, say("Check the indentation and the quotes, here and on the line above."))
    if began != noticed and "escape" not in problem:
        message = say("This is not valid YAML: {problem} by line {line}.", problem=problem, line=noticed + 1)
        return Mistake((), message, fix, line=began + 1)
    return Mistake((), say("This is not valid YAML: {problem}.", problem=problem), fix, line=noticed + 1)


def _wrapping(text: str) -> Mistake | None:
    """What stands before a contract that was pasted from a chat. The parser may stumble only further on."""
    found = re.match(r"\s*(```|//|/\*)", text)
    if found is None:
        return None
    if found[1] == "```":
        message = say("This is wrapped in a Markdown code fence. Remove the first and last lines, with ```.")
    else:
        message = say("JSON has no comments, and YAML starts one with `#`. Remove this comment.")
    return Mistake((), message, line=len(split_lines(found[0])))


def _fix_for_line(line: str, *, in_brackets: bool) -> Phrase | None:
    """Look for what people often type or paste into YAML, of which the parser's message says nothing."""
    bare = re.sub(_QUOTED_OR_COMMENT, '""', line)
    if re.match(r"[ -]*\t", bare):
        return say("Indent with spaces, not tabs.")
    if re.match(" *\xa0", bare):
        return say("Indent with plain spaces: this line has no-break spaces.")
    if re.search(r"(?<![^\s\[{,])[“‘„]", bare):
        return say('Use straight quotes ("), not curly ones.')
    found = re.search(r"\$?\{\w[\w .-]*\}", bare)
    if found and not bare.startswith('"', found.end()):
        starts_value = bare[: found.start()].rstrip().endswith((":", "-")) and found[0].startswith("{")
        if in_brackets or starts_value:
            return needs_quotes(found[0])
    return say("Use spaces, not tabs.") if "\t" in bare else None


def _unprintable_character(lines: list[str]) -> Mistake:
    for number, line in enumerate(lines, 1):
        if found := re.search(_UNPRINTABLE, line):
            message = say(
                "The control character {character} cannot stand in a contract. "
                "Remove it, and save the file as plain UTF-8 text.",
                character=f"U+{ord(found[0]):04X}",
            )
            return Mistake((), message, line=number)
    return Mistake((), say("This is not valid YAML. Save the file as plain UTF-8 text."))
