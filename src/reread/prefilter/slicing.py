"""Cuts what is left for the judge into slices that can each be judged alone.

Each item and record is a node, with a token for everything that it may share with another: a key, a bucket
or a row. Nodes that a chain of tokens connects stay in one slice, however many they are.
"""

from array import array
from collections.abc import Iterator
from itertools import accumulate

from reread.judge.prefiltered import Slice
from reread.prefilter.connected import connect, root_of
from reread.prefilter.equalities import EffectPlan
from reread.prefilter.joins import Join, may_be_respelled
from reread.prefilter.select_rows import Selection
from reread.prefilter.table_groups import makes_records


def slices_of(selection: Selection) -> list[Slice]:
    """The slices, or none if the selection cannot be cut."""
    slices = Slicer(selection).slices() if can_cut(selection) else []
    return slices if len(slices) > 1 else []


def can_cut(selection: Selection) -> bool:
    for number, table in enumerate(selection.group.tables):
        if may_be_respelled(selection.database, table, number):
            return False
    for plan in selection.hashes.plans:
        keeps_part_of_key = plan.verb == "move" and len(plan.new_key) < len(plan.table.key)
        if keeps_part_of_key or (plan.items.matches_all and plan.items.refs):
            return False
    return not any(_may_have_lost_own_record(selection, plan) for plan in selection.hashes.plans)


def _may_have_lost_own_record(selection: Selection, plan: EffectPlan) -> bool:
    """A baseline record that has changed or gone may show that an irreversible item was done.

    Its bucket is of its new values, so it would not be in that item's slice.
    """
    if selection.group.at_begin or not (plan.items.effect.irreversible and makes_records(plan.items)):
        return False
    altered = f"remaining_records_{plan.table_number} where old_row is not null and not unchanged"
    return bool(selection.database.value(f"select count(*) from {altered}"))


class Slicer:
    """Finds the connected nodes by union-find. The items are numbered first, and then the records."""

    def __init__(self, selection: Selection) -> None:
        self._selection, self._database, self._tables = selection, selection.database, selection.group.tables
        self._plans = selection.hashes.plans
        self._plans_with_rows = [plan for plan in self._plans if not plan.items.matches_all]
        sizes = [plan.rows.table.count for plan in self._plans]
        sizes += [table.now.count + (table.before or table.now).count for table in self._tables]
        *self._first_nodes, self.node_count = accumulate(sizes, initial=0)
        self._parents = array("i", range(self.node_count))

    def slices(self) -> list[Slice]:
        self._connect_nodes()
        slice_of_root = self._fill_slices()
        slice_count = max(slice_of_root, default=0) + 1

        def rows_by_slice(node: str, column: str, table: str) -> "list[array[int]]":
            numbers = [array("q") for _ in range(slice_count)]
            query = f"select distinct {node}, {column} from {table} where {column} is not null order by 2"
            for node_number, row_number in self._database.rows(query):
                numbers[slice_of_root[root_of(self._parents, node_number)]].append(row_number)
            return numbers

        # An effect that matches all its records has a single row, which is in every slice.
        rows = {plan.items.effect.name: [array("q", [0])] * slice_count for plan in self._plans}
        for plan in self._plans_with_rows:
            remaining = f"remaining_items_{plan.number}"
            rows[plan.items.effect.name] = rows_by_slice(self.item_node(plan), "item_row", remaining)
        records = {}
        for number, table in enumerate(self._tables):
            node, remaining = self.record_node(number), f"remaining_records_{number}"
            records[table.name] = [
                rows_by_slice(node, column, remaining) for column in ("old_row", "new_row")
            ]
        return [
            Slice(
                {name: (old[index], new[index]) for name, (old, new) in records.items()},
                {name: numbers[index] for name, numbers in rows.items()},
            )
            for index in range(slice_count)
        ]

    def _connect_nodes(self) -> None:
        edges = f"""select node, min(node) over (partition by token) as other
            from ({" union all ".join(self.tokens())}) _(node, token) qualify other < node"""
        for node, other in self._database.rows(edges):
            connect(self._parents, node, other)

    def _fill_slices(self) -> "array[int]":
        """The slice of each root. Neighbouring rows stay together, so that a slipped column is seen."""
        nodes = [
            f"select {self.item_node(plan)} from remaining_items_{plan.number}"
            for plan in self._plans_with_rows
        ]
        nodes += [
            f"select {self.record_node(number)} from remaining_records_{number}"
            for number in range(len(self._tables))
        ]
        # To save memory, one array first holds the number of nodes under each root, and then its slice.
        by_root = array("i", [0]) * len(self._parents)
        for (node,) in self._database.rows(" union all ".join(nodes)):
            by_root[root_of(self._parents, node)] += 1
        capacity = self._selection.group.limits.slice_records
        current = filled = 0
        for root, size in enumerate(by_root):
            if size:
                if filled >= capacity:
                    current, filled = current + 1, 0
                by_root[root] = current
                filled += size
        return by_root

    def item_node(self, plan: EffectPlan) -> str:
        return f"{self._first_nodes[plan.number]} + item_row"

    def record_node(self, table_number: int) -> str:
        first = self._first_nodes[len(self._plans) + table_number]
        return f"{first} + coalesce(new_row, {self._tables[table_number].now.count} + old_row)"

    def tokens(self) -> Iterator[str]:
        """Queries that each give nodes and their tokens."""
        for number in range(len(self._tables)):
            token = f"hash('key {number}', key_hash)"
            yield f"select {self.record_node(number)}, {token} from remaining_records_{number}"
        for plan in self._plans_with_rows:
            if len(linked := self._selection.linked_effects(plan)) > 1:
                token = f"hash('row {linked[0].number}', item_row)"
                yield f"select {self.item_node(plan)}, {token} from remaining_items_{plan.number}"
        for join in self._selection.joins:
            yield from self._bucket_tokens(join)
            if join.by_new_key and not self._selection.group.at_begin:
                yield from self._content_tokens(join)

    def _bucket_tokens(self, join: Join) -> Iterator[str]:
        plan, records = join.plan, f"remaining_{join.records}"
        item_bucket = "crowd_bucket" if plan.crowded else join.item_bucket
        record_bucket = f"{item_bucket}_{plan.number}"
        token = f"hash('{record_bucket}', {item_bucket})"
        if makes_records(plan.items):
            # Where there is no record to compete for, only twins need to meet. Children do by their parents.
            if plan.match_refs:
                otherwise = f"hash('child {plan.number}', item_row)"
            else:
                otherwise = f"hash('twins {plan.number}', match_bucket, expected_hash)"
            has_records = f"{item_bucket} in (select {record_bucket} from {records})"
            token = f"case when {has_records} then {token} else {otherwise} end"
        yield f"""select {self.item_node(plan)}, {token} from {join.possible_buckets}
            where item_row in (select item_row from remaining_{join.items})"""
        yield f"""select {self.record_node(plan.table_number)}, hash('{record_bucket}', {record_bucket})
            from {records} where {record_bucket} is not null"""

    def _content_tokens(self, join: Join) -> Iterator[str]:
        """A record that moved to a wrong key is known by its content."""
        node, records = self.record_node(join.plan.table_number), f"remaining_{join.records}"
        old, created = f"old_content_{join.plan.number}", f"created_content_{join.plan.number}"
        changed = f"{records} where not unchanged"
        old_contents, created_contents = f"select {old} from {changed}", f"select {created} from {records}"
        yield f"select {node}, hash({old}) from {changed} and {old} in ({created_contents})"
        yield f"select {node}, hash({created}) from {records} where {created} in ({old_contents})"
