"""The difference between two texts, word by word."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import pairwise
from typing import NamedTuple

from reread.model.values.sequences import Match, in_order, single_matches

_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"  # Thai, Japanese and Chinese go by the character.
_LETTERS = rf"[^\W{_UNSPACED}]+"
_WORD = rf"{_LETTERS}(?:(?:(?<=\d)[.,](?=\d)|['\u2019]){_LETTERS})*|\S"
_MOST_COMPARED = 40_000  # Comparing two stretches of words takes as long as the product of their lengths.
_DEEPEST = 8
_CONTEXT = 30  # characters on each side of a change
_SPACES = {" ": "␣", "\n": "↵", "\t": "⇥"}
_LONGEST_SHOWN = 160  # characters of what was lost or added in one place
_MOST_SHOWN = 6


class WordChange(NamedTuple):
    """One place where two texts differ. Either side may be empty."""

    lost: slice  # Of the earlier text.
    added: slice  # Of the later text.


def words_of(text: str) -> list[str]:
    """Its words, numbers and punctuation marks."""
    return re.findall(_WORD, text)


def word_spans(text: str, within: slice) -> list[tuple[int, int]]:
    return [word.span() for word in re.compile(_WORD).finditer(text, within.start, within.stop)]


def word_changes(before: str, now: str, *, spaces: bool = False) -> list[WordChange]:
    """Where the words differ, in order. With `spaces`, those between them are compared too."""
    pattern = re.compile(rf"\s+|{_WORD}" if spaces else _WORD)
    olds, news = (list(pattern.finditer(text)) for text in (before, now))
    same = _same_words([word[0] for word in olds], [word[0] for word in news], 0, 0, _DEEPEST)
    return [
        WordChange(_stretch(olds, start[0], end[0]), _stretch(news, start[1], end[1]))
        for start, end in pairwise([(-1, -1), *same, (len(olds), len(news))])
        if end != (start[0] + 1, start[1] + 1)
    ]


def word_difference(before: str, now: str) -> str:
    """The changes among their neighbouring words, as in `Pay [+ us] within [30 → 45] days [- net].`"""
    changes = word_changes(before, now) or word_changes(before, now, spaces=True)
    parts: list[str] = []
    end = 0
    for lost, added in changes[:_MOST_SHOWN]:
        between = _cut(now[end : added.start], _CONTEXT if parts else 0, _CONTEXT)
        old, new = _shown(before[lost]), _shown(now[added])
        if old and not new and before[lost.start - 1 : lost.start].isspace():
            between += " "
        parts += [between, f"[{old} → {new}]" if old and new else f"[- {old}]" if old else f"[+ {new}]"]
        end = added.stop
        if not (new or end) and now:
            parts.append(" ")
    more = len(changes) - _MOST_SHOWN
    parts.append(f" … (+{more:,})" if more > 0 else _cut(now[end:], _CONTEXT, 0))
    return "".join(parts).replace("\n", "¶")


def _shown(words: str) -> str:
    if words.isspace():  # A no-break space or a tab would look like the space that it replaced.
        return "".join(_SPACES.get(space, f"<U+{ord(space):04X}>") for space in words[:9])
    return _cut(words, *[_LONGEST_SHOWN // 2] * 2)


def _cut(text: str, head: int, tail: int) -> str:
    """At most so many characters of the start and of the end, in whole words if it has spaces."""
    if len(text) <= head + tail + 3:
        return text
    start, end = text[:head], text[len(text) - tail :]
    return " ".join(filter(None, (start.rsplit(" ", 1)[0], "…", end.split(" ", 1)[-1])))


def _stretch(words: list[re.Match[str]], after: int, until: int) -> slice:
    """The characters of the words that lie between two."""
    if until > after + 1:
        return slice(words[after + 1].start(), words[until - 1].end())
    place = words[after].end() if after >= 0 else 0
    return slice(place, place)


def _same_words(olds: list[str], news: list[str], old_at: int, new_at: int, depth: int) -> Iterator[Match]:
    """The positions of the words that stayed. The lists start at `old_at` and `new_at`."""
    shorter = min(len(olds), len(news))
    head = next((at for at in range(shorter) if olds[at] != news[at]), shorter)
    tail = next((at for at in range(shorter - head) if olds[~at] != news[~at]), shorter - head)
    if tail and not olds[-tail][0].isalnum():
        tail -= 1  # A sentence that came or went takes its own full stop, and not that of the one before.
    yield from ((old_at + at, new_at + at) for at in range(head))
    olds, news = olds[head : len(olds) - tail], news[head : len(news) - tail]
    old_at, new_at = old_at + head, new_at + head
    if len(olds) * len(news) <= _MOST_COMPARED:
        for old, new, count in SequenceMatcher(None, olds, news, autojunk=False).get_matching_blocks():
            yield from ((old_at + old + step, new_at + new + step) for step in range(count))
    elif depth and (anchors := in_order(single_matches(_triples(olds), _triples(news)))):
        for (old, new), end in pairwise([(0, 0), *anchors, (len(olds), len(news))]):
            stretches = olds[old : end[0]], news[new : end[1]]
            if stretches[0] == stretches[1]:
                yield from ((old_at + old + step, new_at + new + step) for step in range(end[0] - old))
            else:
                yield from _same_words(*stretches, old_at + old, new_at + new, depth - 1)
    elif len(olds) == len(news):
        yield from ((old_at + at, new_at + at) for at, word in enumerate(olds) if word == news[at])
    yield from ((old_at + len(olds) + at, new_at + len(news) + at) for at in range(tail))


def _triples(words: list[str]) -> Iterator[tuple[tuple[str, ...], int]]:
    return ((triple, at) for at, triple in enumerate(zip(words, words[1:], words[2:], strict=False)))
