"""Hebrew, Arabic and the scripts of Asia, for which Word keeps fonts and sizes of their own."""

from reread.model.lazy_regex import lazy_regex

OTHER_SCRIPT_LOOKS = ("east_asian", "complex_script")  # The names of those looks start so.
_OTHER_SCRIPT = lazy_regex("[\u0590-\u0eff\u1100-\u11ff\u2e80-\ud7af\uf900-\ufdff\ufe70-\ufefc]")


def has_other_script(text: str) -> bool:
    return not text.isascii() and bool(_OTHER_SCRIPT.search(text))
