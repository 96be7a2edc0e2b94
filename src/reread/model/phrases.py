"""Sentences kept as a template and its values, so that they can be translated and their data kept apart.

Phrases are stored with a run, and are put into the reader's language only when they are printed.
`tools/messages.py` collects the literals given to `say` and `say_count` into the catalogues.
"""

from collections.abc import Callable, Sequence
from typing import TypeAlias

from msgspec import Struct

_FACT = "stands for"  # It is kept among a phrase's values, and no template shows it.
CUT_FROM = "cut from"  # Likewise, the phrase of which this one is the first sentence.


class Phrase(Struct, frozen=True, array_like=True):
    """An English template, in the syntax of `str.format`, and its values. `str()` gives the English."""

    template: str
    values: "dict[str, str | Phrase]"

    def __str__(self) -> str:
        return self.template.format_map(self.values)


# Plain text is data, or the words of another program. It is never translated.
Message: TypeAlias = str | Phrase


def say(template: str, /, **values: object) -> Phrase:
    """A sentence for a person. The template must be a literal, so that the catalogue can list it."""
    for name, value in values.items():
        if type(value) is not str:
            values[name] = message_of(value)
    return Phrase(template, values)  # type: ignore[arg-type]


def say_count(singular: str, plural: str, count: int, /, **values: object) -> Phrase:
    """A sentence whose wording depends on a number, which both literals may show as `{count}`."""
    texts = {name: message_of(value) for name, value in values.items()}
    return Phrase(singular if count == 1 else plural, {"count": f"{count:,}", **texts})


def standing_for(phrase: Phrase, fact: Message) -> Phrase:
    """A phrase that only words a fact. The fact is not shown, but is what `facts_of` gives for it."""
    return Phrase(phrase.template, {**phrase.values, _FACT: fact})


def first_sentence(message: Message) -> Message:
    """The message up to its first full stop, in whatever language it is shown."""
    english = str(message).partition(". ")[0]
    if isinstance(message, str):
        return english
    return message if english == str(message) else Phrase("{text}", {"text": english, CUT_FROM: message})


def facts_of(message: Message) -> str:
    """The text that goes into a finding's id. Waivers name ids, so better words must not change it."""
    if isinstance(message, str):
        return message
    values = message.values
    if _FACT in values:
        return facts_of(values[_FACT])
    if Phrase in map(type, values.values()):
        values = {name: facts_of(value) for name, value in values.items()}
    return message.template.format_map(values)


def message_of(thing: object) -> Message:
    """A phrase as it is, an error's own message, or anything else as text."""
    if isinstance(thing, BaseException) and len(thing.args) == 1 and isinstance(thing.args[0], Phrase):
        return thing.args[0]
    return thing if isinstance(thing, Phrase) else str(thing)


def joined(messages: Sequence[Message], separator: str = "; ") -> Phrase:
    """Several messages as one."""
    if len(messages) == 1 and isinstance(messages[0], Phrase):
        return messages[0]
    names = [f"p{n}" for n in range(len(messages))]
    return Phrase(separator.join(f"{{{name}}}" for name in names), dict(zip(names, messages, strict=True)))


def with_data_changed(message: Message, change: Callable[[str], str]) -> Message:
    """The message with `change` applied to all of it that is not reread's own wording."""
    if isinstance(message, str):
        return change(message)
    values = {name: with_data_changed(value, change) for name, value in message.values.items()}
    return Phrase(message.template, values)
