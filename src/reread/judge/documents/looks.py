"""Which looks of a paragraph were changed, and which only seem so because its words were."""

import re
from collections import Counter
from collections.abc import Hashable, Iterator

from reread.judge.documents.pieces import is_blank
from reread.model.values.codec import encode
from reread.model.values.fields import Steps
from reread.model.values.resaving import LINKED_SLIDES, WORKBOOK_CELLS
from reread.model.values.scripts import OTHER_SCRIPT_LOOKS, has_other_script
from reread.model.values.types import Record, Value, spell
from reread.model.values.word_changes import word_changes, words_of

# What `ignore: [formatting]` leaves out. Hidden or struck text, and a link, say something and are not here.
_ONLY_LOOKS = (
    r"bold|italic|font|size|color|style|align|underline|(small_)?capitals|highlight|shading|(cell_)?fill|line"
    r"|background|place|form|turned|mirrored|bullet|level|artwork|transition|animation|outline|shadow|embossed"
    r"|engraved|letter_spacing|line_spacing|stretch|header_row|vertical_align|across|down|wrap|page_color"
    r"|.*_mm|(indent|border|(no_)?space_|tab_at_|keep_|table_|complex_script_|east_asian_).*"
)
_KINDS_OF_LOOKS = ("style", "page setup", "template", "page break")
_OWN_FIELDS = ("bold", "italic", "font", "size", "color", "style", "align")  # Other looks are `details`.
_STORED_CONTENT = (LINKED_SLIDES, "workbook", WORKBOOK_CELLS)


def is_only_looks(record: Record) -> bool:
    """Whether a whole record is no more than formatting, as a style or an empty line is."""
    is_empty_line = is_blank(record) and not (record.get("table") or record.get("tracked"))
    return is_empty_line or record.get("kind") in _KINDS_OF_LOOKS


def fields_needing_no_claim(old: Record, new: Record, *, ignores_looks: bool) -> tuple[Steps, ...]:
    """The fields that may differ although nothing was done to them, and those that the owner ignores."""
    fields: list[Steps] = []
    changed = changed_looks(old, new)
    if old.get("text") != new.get("text"):
        fields += (steps_of_look(name) for name in _names_of_looks(old, new) if name not in changed)
        fields += map(steps_of_look, _looks_of_one_side(old, new))
        fields += [] if changed else [("marks",)]
        # The edit may be a tracked change. Those of others must still be there.
        if Counter(map(encode, _listed(old, "tracked"))) <= Counter(map(encode, _listed(new, "tracked"))):
            fields.append(("tracked",))
        if is_blank(old) or is_blank(new):  # What is empty has no look to lose.
            fields.append(("stored",))
        if _only_filled_merge_fields(old, new):
            fields.append(("details", "fields"))
    # A chart's workbook changes with its values, and LibreOffice drops it.
    if old.get("text") != new.get("text") or not all(
        WORKBOOK_CELLS in mapping_of(record, "stored") for record in (old, new)
    ):
        fields.append(("stored", WORKBOOK_CELLS))
    if ignores_looks:
        if is_only_looks(old) and is_only_looks(new):
            return tuple((name,) for name in new)
        names = (*_OWN_FIELDS, *mapping_of(old, "details"), *mapping_of(new, "details"))
        fields += (steps_of_look(name) for name in names if re.fullmatch(_ONLY_LOOKS, name))
        stored = mapping_of(old, "stored") | mapping_of(new, "stored")
        fields += (("stored", name) for name in stored if name not in _STORED_CONTENT)
        fields += [("marks",)] if all(re.fullmatch(_ONLY_LOOKS, name) for name in changed) else []
    return tuple(fields)


def _only_filled_merge_fields(old: Record, new: Record) -> bool:
    """Whether each field that went is a merge field whose stand-in, such as «Name», left the text too."""
    before, now = (
        Counter(
            map(
                spell, fields if isinstance(fields := mapping_of(each, "details").get("fields"), list) else ()
            )
        )
        for each in (old, new)
    )
    text, text_now = spell(old.get("text")), spell(new.get("text"))
    for field, count in (before - now).items():
        merged = re.fullmatch(r"MERGEFIELD (.+?)( \\.*)?", field)
        if not merged or text.count(f"«{merged[1]}»") - text_now.count(f"«{merged[1]}»") < count:
            return False
    return now <= before


def steps_of_look(name: str) -> Steps:
    return (name,) if name in _OWN_FIELDS else ("details", name)


def changed_looks(old: Record, new: Record) -> set[str]:
    """The looks that words which stayed have lost, or that new words did not take over from the old."""
    before, now = spell(old.get("text")), spell(new.get("text"))
    names = _names_of_looks(old, new) - _looks_of_one_side(old, new)
    if not (old.get("marks") or new.get("marks")):
        return {name for name in names if before and now and _usual(old, name) != _usual(new, name)}
    edits = [(_counted(before[lost]), _counted(now[added])) for lost, added in word_changes(before, now)]
    all_lost = Counter(word for lost, _ in edits for word in lost.elements())
    whole_words, lost_text = _counted(before), " ".join(all_lost)

    def was_taken(had_it: Counter[str], has_it: Counter[str]) -> bool:
        left = had_it - has_it
        # A mark may cover only a part of a word, as in `1st`.
        if any(word in whole_words or word not in lost_text for word in left - all_lost):
            return True
        return any(lost and added and lost <= left and not added & has_it for lost, added in edits)

    def has_changed(name: str) -> bool:
        words_now = _words_by_look(new, name)
        looks = _words_by_look(old, name).items()
        return any(was_taken(words, words_now.get(look, Counter())) for look, words in looks)

    return set(filter(has_changed, names))


def _counted(text: Value) -> Counter[str]:
    """Nobody minds the look of a comma."""
    return Counter(word for word in words_of(spell(text)) if word[0].isalnum())


def mapping_of(record: Record, name: str) -> Record:
    value = record.get(name)
    return value if isinstance(value, dict) else {}


def _listed(record: Record, name: str) -> Iterator[Record]:
    value = record.get(name)
    return (each for each in (value if isinstance(value, list) else ()) if isinstance(each, dict))


def _names_of_looks(*records: Record) -> set[str]:
    marked = {name for record in records for mark in _listed(record, "marks") for name in mark}
    return {*_OWN_FIELDS, *marked} - {"text"}


def _looks_of_one_side(old: Record, new: Record) -> set[str]:
    """A paragraph shows the looks of a script such as Japanese only while it has words in that script."""
    if has_other_script(spell(old.get("text"))) == has_other_script(spell(new.get("text"))):
        return set()
    names = {*_names_of_looks(old, new), *mapping_of(old, "details"), *mapping_of(new, "details")}
    return {name for name in names if name.startswith(OTHER_SCRIPT_LOOKS)}


def _usual(record: Record, name: str) -> Value:
    """The look of the words that have no mark."""
    return (record if name in _OWN_FIELDS else mapping_of(record, "details")).get(name) or None


def _words_by_look(record: Record, name: str) -> dict[Hashable, Counter[str]]:
    """The words that have each value of one look. A mark does not say where it stands."""
    by_look: dict[Hashable, Counter[str]] = {}
    rest = _counted(record.get("text"))
    for mark in _listed(record, "marks"):
        if name in mark:
            words = _counted(mark.get("text"))
            by_look.setdefault(spell(mark[name] or None), Counter()).update(words)
            rest -= words
    by_look.setdefault(spell(_usual(record, name)), Counter()).update(rest)
    return by_look
