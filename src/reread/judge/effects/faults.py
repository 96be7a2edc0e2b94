"""Tells a record that is wrong from one that is only on its way, and notes what is amiss in it."""

from collections.abc import Iterator

from reread.contract.model import Conditions
from reread.contract.operators import operator_named
from reread.judge.causes.wrong_values import explain_differences
from reread.judge.changes import Pair
from reread.judge.effects.typed_as_text import text_flaws
from reread.judge.items import Item
from reread.judge.matching.conditions import holds, meets
from reread.judge.matching.views import View
from reread.judge.watched_table import shortened
from reread.model.file_fields import DEFECT, FILE_LISTS
from reread.model.findings import CONTENT, EXISTENCE, Difference, quoted
from reread.model.phrases import Phrase, joined, say
from reread.model.values.equality import unreadable
from reread.model.values.fields import is_empty
from reread.model.values.truth import Unsure
from reread.model.values.types import Record, Unreadable, Value, fold, result_of

Flaw = tuple[Difference, Phrase]


def mark_wrong(item: Item, pair: Pair, *, owned: bool) -> None:
    """Mark the item `wrong`, with what was expected and found. An `owned` record has the operation id."""
    record, view = pair.record, item.table.view
    flaws = implied_flaws(item, pair)
    failed = {name: item.effect_items.with_[name] for name in item.unmet_fields(record)}
    if not item.targets and item.matches(record) is False:
        failed = _unmet_in_match(item, record) | failed
    if flaws:
        failed = _not_explained_by(flaws, failed, view)
    item.differences = _differences(item, pair, failed)
    reasons = explain_differences(item, pair, failed, item.differences)
    for difference, why in flaws:
        item.differences.append(difference)
        reasons.append(why)
    if not owned and (field := item.table.spec.operation_field):
        before = view.get(pair.old, field) if pair.old else None
        item.differences.append(Difference(field, view.get(record, field), before, item.case.operation_id))
        reasons.insert(0, say("written without this operation's id in {field}", field=field))
    item.set_outcome("wrong", joined(reasons), CONTENT if owned else EXISTENCE)


def mark_unfinished(item: Item, pair: Pair) -> None:
    """Mark the item `missing` but unfinished, so that repair completes its record and adds no second one."""
    fields = unfinished_fields(item, pair.record) or []
    item.differences = _differences(item, pair, {name: item.effect_items.with_[name] for name in fields})
    item.unfinished = True
    why = say("its record is there but unfinished: {fields} still to be filled", fields=", ".join(fields))
    item.set_outcome("missing", why)


def is_pending(item: Item, record: Record) -> bool:
    """Whether the record meets the effect's `pending`: the system is still working on it."""
    return bool(item.effect.pending) and item.fulfils(record, item.effect.pending) is True


def holds_interim_value(item: Item, record: Record, name: str) -> bool:
    """Whether a field holds what the effect's `unfinished` says it holds until a later step."""
    interim = item.effect.unfinished
    return name in interim and item.fulfils(record, {name: interim[name]}) is True


def unfinished_fields(item: Item, record: Record) -> list[str] | None:
    """The fields of `with` that still hold an interim value, or None if any other field is not right."""
    unfinished = []
    for name, condition in item.effect_items.with_.items():
        if item.fulfils(record, {name: condition}) is True:
            continue
        if not holds_interim_value(item, record, name):
            return None
        unfinished.append(name)
    return unfinished


def implied_flaws(item: Item, pair: Pair) -> list[Flaw]:
    """What makes a record wrong although it may hold all that the contract spells out."""
    if not item.effect_items.implies_more:
        return []
    shape, record = item.table.shape, pair.record
    if DEFECT in shape.on_demand and (defects := list(_does_not_open(item, record))):
        return defects
    if not (shape.special or shape.recipients or shape.alternatives):
        return [*text_flaws(item, pair), *_unasked_columns(item, record)]
    if item.targets:  # It was there before, and may always have been a link.
        was_file = shape.special and not (item.targets[0].old or {}).get(shape.special)
        return list(_not_a_file(item, record)) if was_file else []
    return [*_not_a_file(item, record), *_other_recipients(item, record), *_alternatives_differ(item, record)]


def unreadable_alternative(item: Item, record: Record) -> Unsure | None:
    """A doubt if the item speaks of a message's text, and one of its alternative parts cannot be read.

    In `match`, one part is enough to find the message, but the recipient may be shown the other.
    """
    view = item.table.view
    if not view.shape.alternatives or item.targets:
        return None
    for name in _conditions_on(item, *view.shape.alternatives):
        for form in view.other_forms(record, name):
            if isinstance(form, Unreadable):
                return unreadable(form)
    return None


def _not_explained_by(flaws: list[Flaw], failed: Conditions, view: View) -> Conditions:
    flawed_fields = {fold(difference.field) for difference, _ in flaws}
    # A file that does not open is why its content is not as required.
    content = view.shape.content if DEFECT in flawed_fields else ()
    return {
        name: tests
        for name, tests in failed.items()
        if fold(name) not in flawed_fields and view.steps(name)[0] not in content
    }


def _unasked_columns(item: Item, record: Record) -> Iterator[Flaw]:
    for name in item.effect_items.unasked_columns:
        if (value := record.get(name)) not in (None, ""):
            yield Difference(name, value), say("the column {name} was not asked for", name=name)


def _not_a_file(item: Item, record: Record) -> Iterator[Flaw]:
    """A link, pipe or socket is not the file that was required, unless the effect asks for one."""
    field = item.table.shape.special
    if not field or not (kind := record.get(field)) or _conditions_on(item, field, "link"):
        return
    if kind == "link":
        yield Difference(field, kind), say("it is a link, not a file")
    else:
        yield Difference(field, kind), say("it is a pipe, socket or device, not a file")


def _does_not_open(item: Item, record: Record) -> Iterator[Flaw]:
    """A file must be what its name says, unless the effect asks for just these bytes."""
    defect = record.get(DEFECT)
    hashes = (test for tests in _conditions_on(item, "sha256").values() for test in tests)
    asks_for_bytes = not item.targets and any(operator_named(test.op).names_value for test in hashes)
    if isinstance(defect, Unreadable) and not asks_for_bytes:
        yield Difference(DEFECT, str(defect.reason)), say("{why}", why=defect.reason)


def _other_recipients(item: Item, record: Record) -> Iterator[Flaw]:
    """An effect that says whom a message is for also says that it is for nobody else."""
    view = item.table.view
    if not view.shape.recipients:
        return
    main, *copies = view.shape.recipients
    if not (addressed := _conditions_on(item, main)):
        return
    # In `match`, one recipient is enough to find the message.
    if addressed.keys().isdisjoint(item.effect_items.with_) and item.fulfils(record, addressed) is False:
        found, expected = view.get(record, main), next(iter(item.bindings.show(addressed).values()))
        why = say("it also went to others: {field} is {found}", field=main, found=quoted(found))
        yield Difference(main, found, None, expected), why
    for name in copies:
        if not is_empty(found := view.get(record, name)) and not _conditions_on(item, name):
            why = say("it was copied to others: {field} is {found}", field=name, found=quoted(found))
            yield Difference(name, found, None, []), why


def _alternatives_differ(item: Item, record: Record) -> Iterator[Flaw]:
    """A reader is shown only one alternative of a message, so each must say what is required."""
    view = item.table.view
    for name, condition in _conditions_on(item, *view.shape.alternatives).items():
        forms = [view.get(record, name), *view.other_forms(record, name)]
        answers = [holds(form, condition, view.column(name), item.bindings, False) for form in forms]
        if True in answers and False in answers:
            found, expected = forms[answers.index(False)], item.bindings.show({name: condition})[name]
            why = say("its plain and HTML parts differ: one reads {found}", found=quoted(found))
            yield Difference(name, shortened(found), None, expected), why


def _conditions_on(item: Item, *fields: str) -> Conditions:
    conditions = item.effect.match | item.effect_items.with_
    return {name: tests for name, tests in conditions.items() if fold(name).partition(".")[0] in fields}


def _unmet_in_match(item: Item, record: Record) -> Conditions:
    return {
        name: condition
        for name, condition in item.effect.match.items()
        if meets(record, {name: condition}, item.table.view, item.bindings, any_of=True) is False
    }


def _with_short_texts(value: Value) -> Value:
    """The members of an archive may each hold a whole document."""
    if isinstance(value, dict):
        return {name: _with_short_texts(inner) for name, inner in value.items()}
    return [*map(_with_short_texts, value)] if isinstance(value, list) else shortened(value)


def _differences(item: Item, pair: Pair, conditions: Conditions) -> list[Difference]:
    table, differences = item.table, []
    view, traits = table.view, table.source.traits
    for name, expected in table.masked(item.bindings.show(conditions)).items():
        lists_files = (traits.holds_files or traits.holds_messages) and view.steps(name)[0] in FILE_LISTS
        shorten = _with_short_texts if lists_files else shortened
        before = shorten(view.get(pair.old, name)) if pair.old else None
        differences.append(
            Difference(name, shorten(result_of(view.get(pair.record, name))), before, expected)
        )
    return differences
