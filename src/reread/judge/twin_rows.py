"""No `match` can tell identical rows of a file apart, so the `count` of a `delete` says how many go."""

from collections import Counter
from collections.abc import Callable

from reread.contract.model import Count
from reread.judge.changes import Pair
from reread.judge.effect_terms import EffectTerms


def choose_among_twins(
    terms: EffectTerms, targets_of_items: list[list[Pair]], find_taken: Callable[[], set[Pair]]
) -> None:
    """Cut down each item's targets in place. Items with one `match` share one list."""
    table, count = terms.table, terms.effect.count
    has_rows = table.is_tab or (table.source.traits.single_file and not table.traits.in_order)
    if not has_rows or terms.effect.repair or not isinstance(count, Count) or not count.max:
        return
    sharers = Counter(map(id, targets_of_items))
    lists = {id(targets): targets for targets in targets_of_items if len(targets) > count.max}
    taken = find_taken() if lists else set()
    row_number = list(map(table.view.steps, table.key)) if table.shape.positional else []
    for identity, targets in lists.items():
        free = [pair for pair in reversed(targets) if pair not in taken]
        least, most = count.min * sharers[identity], count.max * sharers[identity]
        contents = {table.comparison.content(pair.old or {}, row_number) for pair in targets}
        if len(targets) > most and len(free) >= least and len(contents) == 1:
            gone = sum(pair.new is None for pair in free)
            free.sort(key=lambda pair: pair.new is not None)
            targets[:] = free[: max(least, min(gone, most))]
            taken.update(targets)
