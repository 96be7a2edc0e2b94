"""The first few findings of each sort, which is all that a summary shows, and how many each stands for."""

from collections.abc import Hashable, Iterable

from msgspec import Struct

from reread.model.findings import Finding

_KEPT = 13  # This is more than any summary shows.


class Sample(Struct):
    """A finding that stands for `count` findings of its sort, itself included."""

    finding: Finding
    count: int = 1


def sampled(findings: Iterable[Finding]) -> list[Sample]:
    """The first findings of each sort, in order. The last one that is kept also stands for the rest."""
    samples: list[Sample] = []
    by_sort: dict[Hashable, list[Sample]] = {}
    for finding in findings:
        # A summary also tells findings apart by these, so each combination needs its own examples.
        marks = (finding.layer, finding.unfinished, finding.unread, finding.scoped)
        alike = by_sort.setdefault((sort_of(finding), marks, bool(finding.label), bool(finding.key)), [])
        if len(alike) < _KEPT:
            samples.append(Sample(finding))
            alike.append(samples[-1])
        else:
            alike[-1].count += 1
    return samples


def sort_of(finding: Finding) -> Hashable:
    """A key that is the same for one mistake in many records."""
    fields = tuple([difference.field for difference in finding.differences])
    return finding.kind, finding.effect, finding.check, finding.table, finding.message.template, fields


def count_of(samples: Iterable[Sample]) -> int:
    """How many findings these stand for."""
    return sum(sample.count for sample in samples)
