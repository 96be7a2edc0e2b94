"""Joins the tables of hashes: each record with its baseline, and each item with what its refs mean.

`records_T` has a row for each record of table number T, with:

- `old_row` and `new_row`: its row numbers, one of which is null if it was created or deleted
- `unchanged`, and `doubtful` if it is irregular or its key repeats
- for each `Join`, a bucket, and the exact hash of the item that the record's change would confirm
- for an effect with `count: all` and no `each`, `may_match_E`, and `surely_done_E` in place of a `Join`

`items_E` has a row for each item of effect number E, with its `item_row`, and a bucket and a hash for
each `Join`.
"""

from dataclasses import dataclass

from reread.contract.model import Ref
from reread.judge.watched_table import WatchedTable
from reread.prefilter.database import Database, repeats_of
from reread.prefilter.equalities import EffectPlan
from reread.prefilter.row_hashes import NO_HASH, HashedRows, RowHashes
from reread.prefilter.table_groups import CannotFilterError, makes_records

_CREATED, _DELETED = "olds.key_hash is null", "news.key_hash is null"
_COLUMNS_AT_BEGIN = ("match_bucket", "new_key_bucket", "with_bucket", "expected_hash")


@dataclass(frozen=True)
class Join:
    """One way in which an effect's items are about records: by `match` or, for a move, by the new key.

    Its properties are the names of tables and columns, or else SQL conditions on a row of `records`.
    """

    plan: EffectPlan
    by_new_key: bool = False

    @property
    def items(self) -> str:
        return f"items_{self.plan.number}"

    @property
    def records(self) -> str:
        return f"records_{self.plan.table_number}"

    @property
    def item_bucket(self) -> str:
        return "new_key_bucket" if self.by_new_key else "match_bucket"

    @property
    def item_hash(self) -> str:
        return "arrival_hash" if self.by_new_key else "expected_hash"

    @property
    def record_bucket(self) -> str:
        return f"{self.item_bucket}_{self.plan.number}"

    @property
    def record_hash(self) -> str:
        return f"{self.item_hash}_{self.plan.number}"

    @property
    def possible_buckets(self) -> str:
        """The table of each item's buckets. An item has several if it is not yet known what its ref means."""
        if self.plan.match_refs and not self.by_new_key:
            return f"possible_buckets_{self.plan.number}"
        return self.items

    @property
    def doubted_buckets(self) -> str:
        """The table of the buckets that go to the judge."""
        return f"doubted_{self.record_bucket}"

    @property
    def is_doubted(self) -> str:
        return f"coalesce({self.record_bucket} in (from {self.doubted_buckets}), false)"

    @property
    def is_expected(self) -> str:
        """Some item asks for exactly this record."""
        return f"coalesce({self.record_hash} in (select {self.item_hash} from {self.items}), false)"


def joins_of(plan: EffectPlan) -> list[Join]:
    if plan.items.matches_all:
        return []
    return [Join(plan), Join(plan, by_new_key=True)] if plan.verb == "move" else [Join(plan)]


def join_tables(hashes: RowHashes) -> None:
    """Create `records_T` for each table, and then `items_E` for each effect, parents first."""
    for number, table in enumerate(hashes.group.tables):
        create_records = _create_baseline_records if hashes.group.at_begin else _create_records
        create_records(hashes, number, table)
    waiting = [plan for plan in hashes.plans if not plan.items.matches_all]
    while waiting:
        ready = [plan for plan in waiting if not any(hashes.parent_of(ref) in waiting for ref in plan.refs)]
        if not ready:
            raise CannotFilterError
        for plan in ready:
            _create_items(hashes, plan)
            waiting.remove(plan)


def may_have_held(hashes: RowHashes, plan: EffectPlan) -> str:
    """SQL on a baseline record and an item: whether the record may meet the operators of an update."""
    operators = hashes.operators.get(plan)
    return f"coalesce({operators.held_before}, true)" if operators else "true"


def may_be_respelled(database: Database, table: WatchedTable, number: int) -> bool:
    """Without a key, a record that was only spelled anew would pass for one deleted and one created."""
    both = f"select bool_or(old_row is null) and bool_or(new_row is null) from records_{number}"
    return not table.key and bool(database.value(both))


def _create_baseline_records(hashes: RowHashes, number: int, table: WatchedTable) -> None:
    columns = [
        "rowid as old_row",
        "rowid as new_row",
        "irregular as doubtful",
        "false as unchanged",
        "key_hash",
    ]
    columns += _carried_columns(hashes, table)
    for plan in (plan for plan in hashes.plans if plan.table is table):
        if not plan.items.matches_all:
            columns += (
                f"{name}_{plan.number}" for name in _COLUMNS_AT_BEGIN if name in hashes.items[plan].columns
            )
            continue
        fits = _equals_the_item(plan, "expected_hash")
        if plan.verb == "update":  # The judge warns of an update that holds already.
            fits += f" and not ({_equals_the_item(plan, 'with_bucket')} and {may_have_held(hashes, plan)})"
        columns += _match_all_columns(plan, fits)
    query = f"select {', '.join(columns)} from old_records_{number}"
    hashes.database.create(f"records_{number}", query, view=True)


def _create_records(hashes: RowHashes, number: int, table: WatchedTable) -> None:
    database, (old, new) = hashes.database, hashes.records[table]
    plans = [plan for plan in hashes.plans if plan.table is table]
    # A tab's row without a key may be a template, which the judge pairs with the row that fills it.
    if table.is_tab and plans and (not table.stable_key or old.has_irregular_rows):
        raise CannotFilterError
    repeated_keys = f"repeated_keys_{number}"
    searched = [old] if _repeats_show_in_buckets(hashes, table, plans) else [old, new]
    database.create(repeated_keys, " union all ".join(repeats_of("key_hash", side.name) for side in searched))
    key_hash = "coalesce(olds.key_hash, news.key_hash)"
    irregular = "coalesce(olds.irregular, false) or coalesce(news.irregular, false)"
    columns = [
        "olds.position as old_row",
        "news.position as new_row",
        f"{key_hash} as key_hash",
        f"{irregular} or {key_hash} in (from {repeated_keys}) as doubtful",
        "coalesce(olds.row_hash = news.row_hash, false) as unchanged",
        *_carried_columns(hashes, table),
        *(column for plan in plans for column in _effect_columns(hashes, plan)),
    ]
    query = f"select {', '.join(columns)} from {_olds_beside_news(old, new, repeated_keys)}"
    database.create(f"records_{number}", query, view=not hashes.compares_records(table))
    if plans and may_be_respelled(database, table, number):
        raise CannotFilterError


def _repeats_show_in_buckets(hashes: RowHashes, table: WatchedTable, plans: list[EffectPlan]) -> bool:
    """Whether two records with one key are in doubt anyway, being in a bucket that has one item at most."""
    old, new = hashes.records[table]
    if len(plans) != 1 or old.scan.table.count or not hashes.items[plan := plans[0]].buckets_differ:
        return False
    if not makes_records(plan.items) or plan.refs or plan.crowded or table.view.in_workbook:
        return False
    key = {table.view.steps(name) for name in table.key if new.scan.cell(name).is_only_text}
    matched = {table.view.steps(equality.field) for equality in plan.match}
    return bool(key) and len(key) == len(table.key) and matched <= key


def _olds_beside_news(old: HashedRows, new: HashedRows, repeated_keys: str) -> str:
    """A full join by key. Records whose key repeats are not paired, because only the judge can pair them."""
    olds, news = (f"(select rowid as position, * from {side.name})" for side in (old, new))
    if old.scan.table.count and new.scan.table.count:
        sole_key = f"case when key_hash not in (from {repeated_keys}) then key_hash end"
        olds = f"(select *, {sole_key} as sole_key from {olds})"
        return f"{olds} olds full join {news} news on sole_key = news.key_hash"
    # With one side empty there is nothing to join, and one row of nulls stands in for that side.
    if old.scan.table.count:
        return f"{olds} olds, {_row_of_nulls(news, new)} news"
    return f"{_row_of_nulls(olds, old)} olds, {news} news"


def _row_of_nulls(empty_rows: str, side: HashedRows) -> str:
    columns = ", ".join(f"first({name}) as {name}" for name in ("position", *side.columns))
    return f"(select {columns} from {empty_rows})"


def _carried_columns(hashes: RowHashes, table: WatchedTable) -> list[str]:
    """The values of a record that are needed once it has been paired with an item."""
    names = [name for side in hashes.records[table] for name in side.columns if name.startswith("ref_")]
    for plan, operators in hashes.operators.items():
        if plan.table is table and (operators.needs_item or hashes.group.at_begin):
            names += operators.record_columns
    return names


def _effect_columns(hashes: RowHashes, plan: EffectPlan) -> list[str]:
    """What `records_T` holds for an effect. A hash is null unless the record changed as the verb says."""
    number = plan.number
    match_bucket, match_hash, with_hash = (
        f"match_bucket_{number}",
        f"match_hash_{number}",
        f"with_hash_{number}",
    )
    expected, rest = f"expected_hash_{number}", f"rest_hash_{number}"
    operators = hashes.operators.get(plan)
    holds = operators.holds if operators and not operators.needs_item else "true"
    if plan.verb == "update":
        written = f"written_identity_{number}"
        updated = f"olds.{rest} = news.{rest} and olds.{written} <> news.{written} and {holds}"
        if plan.items.matches_all:
            as_asked = f"{_equals_the_item(plan, 'match_hash')} and {_equals_the_item(plan, 'with_hash')}"
            return _match_all_columns(plan, f"{updated} and {as_asked}")
        return [match_bucket, f"case when {updated} then xor({match_hash}, {with_hash}) end as {expected}"]
    if plan.verb == "move":
        new_key, content = f"new_key_bucket_{number}", f"rest_identity_{number}"
        return [
            match_bucket,
            f"case when {_DELETED} then {match_hash} end as {expected}",
            f"coalesce(news.{new_key}, olds.{new_key}) as {new_key}",
            f"case when {_CREATED} then xor({with_hash}, news.{rest}) end as arrival_hash_{number}",
            f"olds.{rest} as old_{rest}",
            f"olds.{content} as old_content_{number}",
            f"case when {_CREATED} then news.{content} end as created_content_{number}",
        ]
    if plan.items.matches_all:
        return _match_all_columns(plan, f"{_DELETED} and {_equals_the_item(plan, 'expected_hash')}")
    changed_so = _DELETED if plan.verb == "delete" else _CREATED
    columns = [match_bucket, f"case when {changed_so} and {holds} then {expected} end as {expected}"]
    return [*columns, f"crowd_bucket_{number}", match_hash] if plan.crowded else columns


def _match_all_columns(plan: EffectPlan, is_done: str) -> list[str]:
    """Setting such records aside makes the `count-all` benchmark about ten times quicker."""
    surely_done = f"coalesce({is_done}, false)" if plan.can_set_aside else "false"
    return [
        f"coalesce({_equals_the_item(plan, 'match_bucket')}, false) as may_match_{plan.number}",
        f"{surely_done} as surely_done_{plan.number}",
    ]


def _equals_the_item(plan: EffectPlan, column: str) -> str:
    """An effect that matches all its records has just one row of hashes."""
    return f"{column}_{plan.number} = (select {column} from item_hashes_{plan.number})"


def _create_items(hashes: RowHashes, plan: EffectPlan) -> None:
    database, hashed, join = hashes.database, hashes.items[plan], Join(plan)
    columns = {name: f"item.{name}" for name in hashed.columns if name not in hashed.looseness_columns}
    columns |= {name: f"xor(item.{name}, {from_refs})" for name, from_refs in hashed.ref_parts.items()}
    items = f"(select rowid as item_row, * from {hashed.name}) item"
    # At `begin`, most refs in `with` are not looked at, and have no columns.
    joined = _join_parents(hashes, [ref for ref in plan.refs if ref in hashes.ref_columns], confirmed=True)
    if "with_hash" in columns and plan.verb == "update":
        columns["expected_hash"] = f"xor({columns['match_hash']}, {columns['with_hash']})"
    elif "with_hash" in columns:  # A move must arrive with the rest of the record that it matched.
        old_rest = f"old_rest_hash_{plan.number}"
        joined += (
            f" left join {_sole_records(join, [old_rest])} on {join.record_hash} = {columns['match_hash']}"
        )
        columns["expected_hash"] = columns["match_hash"]
        columns["arrival_hash"] = f"xor({columns['with_hash']}, {old_rest})"
    if (operators := hashes.operators.get(plan)) and operators.needs_item and not hashes.group.at_begin:
        records = _sole_records(join, operators.record_columns)
        joined += f" left join {records} on {join.record_hash} = {columns['expected_hash']}"
        columns["expected_hash"] = f"case when {operators.holds} then {columns['expected_hash']} end"
        columns = {name: sql for name, sql in columns.items() if name not in operators.of_items}
    if not plan.can_set_aside:
        columns |= {name: NO_HASH for name in ("expected_hash", "arrival_hash") if name in columns}
    selected = ", ".join(f"{sql} as {name}" for name, sql in columns.items())
    database.create(join.items, f"select item.item_row, {selected} from {items}{joined}", view=not joined)
    if plan.match_refs:
        any_parents = _join_parents(hashes, plan.match_refs, confirmed=False)
        database.create(
            join.possible_buckets,
            f"""select item.item_row, {columns["match_bucket"]} as match_bucket from {items}{any_parents}
            union all select item_row, match_bucket from {join.items}""",
        )


def _join_parents(hashes: RowHashes, refs: list[Ref], *, confirmed: bool) -> str:
    """Joins that give an item the values of its refs.

    They come from the record that has `confirmed` the parent item, or else from every record that might.
    """
    joined = ""
    for plan in dict.fromkeys(map(hashes.parent_of, refs)):
        parent, alias = Join(plan), f"parent_{plan.number}"
        names = sorted({hashes.ref_columns[ref] for ref in refs if hashes.parent_of(ref) is plan})
        columns = [f"{name}_{part}" for name in names for part in ("text", "json")]
        if confirmed:
            records = _sole_records(parent, columns)
            pairs = f"{parent.items} join {records} on expected_hash = {parent.record_hash}"
        else:
            _refuse_crowd(hashes, parent)
            pairs = (
                f"{parent.possible_buckets} join {parent.records} on match_bucket = {parent.record_bucket}"
            )
        values = f"(select item_row, {', '.join(columns)} from {pairs})"
        joined += f" left join {values} {alias} on {alias}.item_row = item.item_row"
    return joined


def _sole_records(join: Join, columns: list[str]) -> str:
    """These columns of the records whose hash no other has. Only the judge can tell which twin is whose."""
    values = "".join(f", any_value({name}) as {name}" for name in columns)
    return f"(select {join.record_hash}{values} from {join.records} group by 1 having count(*) = 1)"


def _refuse_crowd(hashes: RowHashes, join: Join) -> None:
    """If a bucket has many items and many records, joining each with each would take quadratic time."""
    items = f"(select match_bucket as bucket, count(*) as items from {join.possible_buckets} group by 1)"
    records = f"(select {join.record_bucket} as bucket, count(*) as records from {join.records} group by 1)"
    most = hashes.database.value(
        f"select max(least(items, records)) from {items} join {records} using (bucket)"
    )
    if (most or 0) ** 2 > hashes.group.limits.crowd:
        raise CannotFilterError
