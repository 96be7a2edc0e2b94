"""How well one new or rewritten record serves one `create` or `write` item."""

from reread.contract.operators import operator_named
from reread.judge.changes import GOOD, WRONG, Grade, Pair
from reread.judge.effects.faults import implied_flaws, is_pending, unfinished_fields, unreadable_alternative
from reread.judge.effects.field_claims import claim_written_fields
from reread.judge.file_access import access_fields
from reread.judge.items import EffectItems, Item
from reread.judge.lookups import answer_for
from reread.judge.matching.bindings import placeholders_and_refs
from reread.judge.watched_table import WatchedTable
from reread.model.file_fields import CONTENT_FIELDS, DEFECT
from reread.model.phrases import say
from reread.model.values.placeholders import Placeholder
from reread.model.values.truth import Truth, Unsure
from reread.model.values.types import fold

NOT_ITS_OWN = ("maybe", "stale")


def grade_record(item: Item, pair: Pair) -> Grade | None:
    """Grade a record for an item, or return None if it is certainly not the item's.

    It is `good` only if it is provably this run's work and holds all that is required. Where it may be
    an older record, or cannot be read, it is `maybe`: that neither confirms the item nor lets it be
    called missing.
    """
    record, table = pair.record, item.table
    if not _may_be_this_runs_work(item, pair):
        return None
    # A record that nearly matches is the item's, and wrong. To call it missing would have it sent twice.
    matched = _matches_by_name(item, pair) if DEFECT in record else item.matches(record)
    is_near_miss = matched is False
    if is_near_miss and (matched := item.nearly_matches(record)) is False:
        return None
    field, operation_id = table.spec.operation_field, item.case.operation_id
    if field and (unreadable := table.unreadable_operation(record)) is not None:
        return Grade("maybe", unreadable.why)
    owned = not field or table.is_from_operation(record, operation_id)
    if not owned and operation_id is not None and table.is_from_other_operation(record, operation_id):
        return None
    if isinstance(matched, Unsure):
        return Grade("maybe", matched.why)
    content = WRONG if is_near_miss else _grade_content(item, pair)
    if pair.others and content is not GOOD and not item.irreversible and _confirms_another_run(pair):
        return None  # Where it cannot be taken back, it may be this run's mistake and must not be sent again.
    if _is_only_touched(item, pair) and not _content_is_as_required(item, content):
        return None
    if table.before is None and not _carries_operation_id(item.effect_items, owned, content):
        return Grade("maybe", say("a record matches, but without a baseline it may be an older one"))
    if not owned:
        return Grade("unowned")
    if pair.entered_scope == "unsure" and content.mark != "wrong":
        return Grade("maybe", say("a matching record came into the scope, and may be an older one"))
    if table.source.confirms:
        return _denied_by_direct_read(item, pair) or content
    return content


def grade_if_its_own(item: Item, pair: Pair) -> Grade | None:
    """The record's grade, unless it may be another's or is not really there."""
    grade = grade_record(item, pair)
    return grade if grade and grade.mark not in NOT_ITS_OWN else None


def give_record(item: Item, pair: Pair, grade: Grade) -> None:
    """Make a record the item's, and claim as much of its change as the effect accounts for."""
    item.records.append(pair)
    pair.grade, pair.claimed_by = grade, item.effect.name
    # To write a cell's fill is no licence to lose its comment.
    names_its_fields = item.table.traits.cell_formats and bool(item.effect_items.with_)
    pair.fully_claimed = pair.old is None or (item.effect.verb == "write" and not names_its_fields)
    if pair.old is not None and item.effect.verb == "write":
        claim_written_fields(item, pair)
    if not pair.fully_claimed and item.fulfils(pair.old or {}) is not True:
        # An earlier attempt of this operation left it pending or unfinished.
        interim = (*item.effect.pending, *item.effect.unfinished)
        pair.claimed_fields += tuple(map(item.table.view.steps, interim))


def was_rewritten(table: WatchedTable, pair: Pair) -> bool:
    """Whether a baseline record was written again. A change of permissions alone is no writing."""
    if pair.old is None or pair.new is None:
        return False
    stamp = table.shape.stamp
    if stamp is not None and pair.old.get(stamp) != pair.new.get(stamp):
        return True
    access = access_fields(table)
    return pair.changed and (not access or bool(table.comparison.changed_fields(pair.old, pair.new, access)))


def names_operation_id(conditions: object) -> bool:
    return Placeholder("operation_id") in placeholders_and_refs(conditions)


def _confirms_another_run(pair: Pair) -> bool:
    return any(claim.whole and claim.standing == "confirmed" for claim in pair.others)


def _matches_by_name(item: Item, pair: Pair) -> Truth:
    """A file that does not open has no content to be found by, so the rest of `match` decides."""
    view = item.table.view
    rest = {
        name: tests for name, tests in item.effect.match.items() if view.steps(name)[0] not in CONTENT_FIELDS
    }
    is_named = DEFECT in view.shape.on_demand and rest and item.fulfils(pair.record, rest) is True
    return True if is_named else item.matches(pair.record)


def _may_be_this_runs_work(item: Item, pair: Pair) -> bool:
    """Whether a record is new, is from an earlier attempt of this operation, or was rewritten for `write`."""
    if pair.old is None:
        return pair.entered_scope != "old" or item.effect.verb == "write"
    table = item.table
    is_from_operation = table.is_from_operation(pair.old, item.case.operation_id)
    if is_from_operation and (item.matches(pair.old) is True or item.nearly_matches(pair.old) is True):
        return True
    if table.has_moved(pair) and table.key[0] in map(fold, item.effect.match):
        return True  # The item names a place, and the record is new there.
    if item.effect.verb != "write" or not was_rewritten(table, pair):
        return False
    # Overwriting another record until it matches is no rewrite of this one.
    identifying = {
        name: condition
        for name, condition in item.effect.match.items()
        if table.view.steps(name)[0] not in table.shape.content
        and any(operator_named(test.op).names_value or operator_named(test.op).tolerant for test in condition)
    }
    return item.matches(pair.old) is True or item.fulfils(pair.old, identifying) is not False


def _is_only_touched(item: Item, pair: Pair) -> bool:
    """Whether the record is as it was at the baseline, but for its time or its permissions."""
    if pair.old is None or item.table.is_from_operation(pair.old, item.case.operation_id):
        return False
    return not item.table.comparison.changed_fields(pair.old, pair.record, access_fields(item.table))


def _content_is_as_required(item: Item, content: Grade) -> bool:
    """The same content as before is the required work only if the effect says what it must be."""
    table = item.table
    named = (table.view.steps(name)[0] for name in (*item.effect.match, *item.effect_items.with_))
    return content.mark != "wrong" and any(name in table.shape.content and name != "size" for name in named)


def _grade_content(item: Item, pair: Pair) -> Grade:
    """Grade what a record holds, whoever wrote it. A value that cannot be read never passes as right."""
    record = pair.record
    if is_pending(item, record):
        return Grade("pending")
    if implied_flaws(item, pair):
        return WRONG
    answer = item.fulfils(record)
    if answer is True and (doubt := unreadable_alternative(item, record)) is not None:
        answer = doubt
    if isinstance(answer, Unsure):
        return Grade("unsure", answer.why)
    if answer:
        return GOOD
    return Grade("unfinished") if item.effect.unfinished and unfinished_fields(item, record) else WRONG


def _carries_operation_id(items: EffectItems, owned: bool, content: Grade) -> bool:
    """Without a baseline, only the operation id shows that a record is this run's."""
    if items.table.spec.operation_field:
        return owned
    return names_operation_id(items.effect.match) or (content is GOOD and names_operation_id(items.with_))


def _denied_by_direct_read(item: Item, pair: Pair) -> Grade | None:
    """The grade of a new record that the listing shows and the item's direct read does not.

    A listing may still show what was rolled back, so such a record confirms nothing. It is set aside
    as `stale` only where doing the item again is harmless, and the direct read is known to work.
    """
    answer = answer_for(item)
    if answer is None or answer.gap is not None or answer.records or pair.old is not None:
        return None
    answers = item.case.reading.sources[item.table.source.name].answers
    # A direct read that has never shown anything may be asking the wrong way.
    if item.effect.irreversible or not any(other.records for other in answers.values()):
        return Grade("maybe", say("the listing shows it, but its direct read (`confirm`) does not"))
    return Grade("stale")
