"""Turns the decided items of an effect into findings, and applies the waivers that bear on them."""

from reread.judge.causes.bulk_mistakes import group_items_of_lost_table
from reread.judge.causes.slipped_column import off_by_a_row_findings
from reread.judge.effects.absence import only_in_scope, table_not_read
from reread.judge.effects.sightings import traces_of
from reread.judge.items import EffectItems, Item
from reread.model.findings import SOURCE, Finding
from reread.model.phrases import facts_of, joined, say


def item_findings(items: EffectItems, relied_on: set[Item], unclaimed: list[Finding]) -> list[Finding]:
    """The findings of one effect. A finding of `unclaimed` that one of these covers is taken out of it."""
    if items.rows is None:
        why = say("its items come from the baseline, and there is none")
        return [
            Finding(
                kind="unknown", layer=SOURCE, message=why, table=items.table.name, effect=items.effect.name
            )
        ]
    waivers = items.case.history.waivers
    by_item = {item: _finding_of(item) for item in items.all if item.outcome != "confirmed"}
    for item in relied_on.intersection(by_item):
        by_item[item].irreversible |= by_item[item].unexpected

    findings: list[Finding] = []
    group_ids: dict[int, str] = {}  # By `id()` of a finding: the id of the finding that stands for it.
    for group, parts in off_by_a_row_findings(items, by_item, unclaimed):
        findings.append(group)
        group_ids |= {id(part): group.id for part in parts if part.waivable or group.id not in waivers}
    if findings:
        unclaimed[:] = [finding for finding in unclaimed if id(finding) not in group_ids]
    ungrouped = [finding for finding in by_item.values() if id(finding) not in group_ids]
    findings += group_items_of_lost_table(items, ungrouped)

    for item, finding in by_item.items():
        item.waived = finding.waivable and group_ids.get(id(finding), finding.id) in waivers
        if item.waived and item.if_waived is not None:
            # A waiver accepts what is unexpected, never what is missing or unknown beside it.
            item.take_outcome_of(item.if_waived)
            item.waived = False
            findings.append(_finding_of(item))
    items.forget_partners()
    return findings


def items_relied_on(items_by_effect: dict[str, EffectItems]) -> set[Item]:
    """The items that something irreversible was made from. To correct them now would not recall it."""
    partner_lists: dict[int, list[Item]] = {}  # By `id()`, since many items share one list.
    for items in items_by_effect.values():
        if not (items.effect.irreversible and items.refs):
            continue
        for item in items.all:
            if item.id in items.case.history.seen.items or traces_of(item):
                for ref in items.refs:
                    partners = items.partners(item, ref.effect)
                    partner_lists[id(partners)] = partners
    return {partner for partners in partner_lists.values() for partner in partners}


def _finding_of(item: Item) -> Finding:
    """The finding of an item that is not confirmed. One that nothing decided is `unknown`."""
    table, key = item.table, item.key
    involved = [] if item.absent else item.records or item.targets
    finding = Finding(
        kind="unknown" if item.outcome is None or item.outcome == "confirmed" else item.outcome,
        layer=item.layer,
        message=joined(item.notes),
        effect=item.effect.name,
        table=table.name,
        key=key,
        label=item.label_for(key),
        records=[table.key_of(pair.record) for pair in involved],
        differences=item.differences,
        unfinished=item.unfinished,
        irreversible=item.irreversible,
        transient=item.transient,
        unread=table.gap is not None and item.notes == [table_not_read(item)],
        scoped=item.outcome == "missing" and item.absent and only_in_scope(item),
    )
    if table.traits.in_order and finding.unexpected and len(involved) == 1:
        from reread.judge.documents.places import place_of_record

        place = place_of_record(involved[0].old or involved[0].record)
        finding.message = say("{where}: {what}", where=place, what=finding.message)
    if not finding.unexpected:
        return finding.identify(item.number)
    if item.irreversible and item.outcome == "duplicate" and table.stable_key:
        # The id is made of the records that were ever seen, so removing one leaves a waiver standing.
        earlier = item.case.history.seen.items.get(item.id, ())
        present = (table.digest_of(pair.record) for pair in item.records)
        records, finding.records = finding.records, []
        finding.identify((item.id, sorted({*earlier, *traces_of(item), *present})))
        finding.records = records
        return finding
    # The finding stands for all that happened to its records, so a waiver must lapse when they change.
    now = [table.comparable(pair.new) for pair in (*item.records, *item.targets) if pair.new is not None]
    return finding.identify((item.id, [facts_of(note) for note in item.notes], now))
