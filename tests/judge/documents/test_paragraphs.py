import copy

import docx
import pytest
from docx.oxml import OxmlElement
from docx.oxml.ns import qn
from support.edited_documents import begin_document, findings_after, findings_now, save_text, save_word

CLAUSE = "Pay within 30 days of the invoice. Late fees apply."
TERMS = [
    "# Payment",
    CLAUSE,
    "Prices exclude tax.",
    "# Notice",
    "Write to us.",
    "N/A",
    "# Law",
    "N/A",
    "Signed",
]
TO_45 = ("update", {"text": {"contains": "30 days"}}, {"text": {"contains": "45 days"}})
TOO_FAR = " (more changed than e1 names: to allow that, give it `may_change: [text]`)"


def edited(old, *new, lines=TERMS):
    at = lines.index(old)
    return [*lines[:at], *new, *lines[at + 1 :]]


@pytest.mark.parametrize(
    ("now", "difference"),
    [
        ("Pay within 45 days of the invoice. Late fees apply.", None),
        (
            "Pay within at most 45 days of the invoice. Late fees apply.",
            "Pay within [30 → at most 45] days of the invoice. Late …",
        ),
        (
            "Pay within 45 days of the invoice.",
            "Pay within [30 → 45] days of the invoice. [- Late fees apply.]",
        ),
        (
            "Pay within 45 days of delivery. Late fees apply.",
            "Pay within [30 → 45] days of [the invoice → delivery]. Late fees apply.",
        ),
        (
            "Pay within 45 days of the invoice. Late fees never apply.",
            "Pay within [30 → 45] days of the invoice. Late fees [+ never] apply.",
        ),
        ("Pay 45 days of the invoice. Late fees apply.", "Pay [within 30 → 45] days of the invoice. Late …"),
    ],
)
def test_contains_claims_only_the_words_that_are_named(desk, now, difference):
    expected = [f'out_of_scope, under "Payment": text changed: {difference}{TOO_FAR}'] if difference else []
    assert findings_after(desk, "md", TERMS, edited(CLAUSE, now), TO_45) == expected


@pytest.mark.parametrize(
    ("before", "now", "match", "with_"),
    [
        ("Revenue: 1.0M this year", "Revenue: 1.2M this year", "Revenue", {"contains": "1.2M"}),
        ("Ask Jane Mary Doe today", "Ask Bo today", "Ask", {"contains": "Bo"}),
        ("You owe $900.00 now.", "You owe $1,200.50 now.", "You owe", {"contains": 1200.5}),
        ("Dear NAME_HERE, hello", "Dear Bo Lind, hello", "Dear", {"not": {"contains": "_HERE"}}),
        ("Fees apply.", "Fees apply. They are 2% a month.", "Fees", {"contains": "2% a month"}),
        ("DRAFT: Annual report", "Annual report", "Annual", {"not": {"contains": "DRAFT"}}),
        ("Acme sells and Acme buys", "Bolt sells and Bolt buys", "Acme", {"contains": "Bolt"}),
        ("Due in 30 days net", "Due in 45 DAYS net", "30 days", {"contains": {"like": "45 days"}}),
        ("Fee: $500.00 net", "Fee: $750.00 net", "500", {"contains": "750"}),
        ("Fee: AMOUNT net", "Fee: $750 net", "AMOUNT", {"contains": "750"}),
        ("In 20-30 days", "In 20-45 days", "30", {"contains": "45"}),
        ("Due in 30\u00a0days net", "Due in 45\u00a0days net", "30 days", {"contains": "45 days"}),
        ("Due in 30 days net", "Due in 45 days net", "Due", {"regex": r"4\d days"}),
        (
            "请在三十天内付款，逾期收费。",
            "请在四十五天内付款，逾期收费。",
            "三十天",
            {"contains": "四十五天"},
        ),
    ],
)
def test_an_honest_edit_raises_no_alarm(desk, before, now, match, with_):
    effect = ("update", {"text": {"contains": match}}, {"text": with_})
    assert findings_after(desk, "txt", ["Top", before, "End"], ["Top", now, "End"], effect) == []


@pytest.mark.parametrize(
    ("effect", "more"),
    [
        ((*TO_45, {"may_change": ["text"]}), {}),
        (TO_45, {"allow": [{"in": "doc", "fields": ["text"], "where": {"section": "Payment"}}]}),
        ((*TO_45[:2], {"text": "We allow 45 days."}), {}),
    ],
)
def test_a_free_rewrite_can_be_allowed(desk, effect, more):
    assert findings_after(desk, "md", TERMS, edited(CLAUSE, "We allow 45 days."), effect, **more) == []


def test_two_effects_share_a_paragraph(desk):
    fees = ("update", {"text": {"contains": "Late fees"}}, {"text": {"contains": "Penalties"}})
    now = edited(CLAUSE, "Pay within 45 days of the invoice. Penalties apply.")
    assert findings_after(desk, "md", TERMS, now, TO_45, fees) == []


def test_a_wrong_figure_is_shown_among_its_words(desk):
    assert findings_after(desk, "md", TERMS, edited(CLAUSE, CLAUSE.replace("30", "54")), TO_45) == [
        'wrong, under "Payment": text changed: Pay within [30 → 54] days of the invoice. Late …, '
        'expected to contain "45 days"'
    ]


@pytest.mark.parametrize(
    ("before", "now", "is_fine"),
    [
        ("Pay within *30 days* please.", "Pay within *45 days* please.", True),
        ("Pay within *30 days* please.", "Pay within 45 days please.", False),
        ("*Note:* pay in *30* days.", "*Note:* pay in *45* days.", True),
        ("*Note:* pay in *30* days.", "*Note:* pay in 45 days.", False),
        ("*Note:* pay in 30 days.", "Note: pay in 45 days.", False),
        ("*Pay in 30 days.*", "Pay in 45 days.", False),
        ("Pay in 30 days.", "*Pay in* 45 days.", False),
    ],
)
def test_looks_follow_their_words(desk, before, now, is_fine):
    found = findings_after(desk, "md", *([text.replace("*", "**")] for text in (before, now)), TO_45)
    assert len(found) == (not is_fine)
    assert all("bold changed" in each and "text changed" not in each for each in found)


def test_formatting_can_be_ignored_but_not_words(desk):
    now = ["Pay in 45 days.", "", "*Plain* words", "Other end"]
    before = ["Pay in *30 days*.", "Plain words", "The end"]
    assert findings_after(desk, "docx", before, now, TO_45, options={"ignore": ["formatting"]}) == [
        "out_of_scope, main text: text changed: [The → Other] end"
    ]


def test_bold_can_be_required(desk):
    effect = ("update", {"text": "Pay now"}, {"bold": True})
    assert findings_after(desk, "md", ["**Pay** now"], ["**Pay now**"], effect) == []


def test_one_new_look_in_many_places_is_one_finding(desk):
    assert findings_after(desk, "md", ["a", "b", "c"], ["**a**", "**b**", "**c**"]) == [
        "out_of_scope, main text: bold changed from false to true, here and in 2 more places"
    ]


def test_a_rewritten_title_is_told_from_its_new_neighbour(desk):
    effects = ("update", {"text": "Old"}, {"text": "Fresh"}), ("create", {"text": "Other"})
    assert findings_after(desk, "txt", ["A", "Old", "Z"], ["A", "Other", "Fresh", "Z"], *effects) == []


def test_values_may_be_required_to_change_places(desk):
    effects = ("update", {"text": "10"}, {"text": "20"}), ("update", {"text": "20"}, {"text": "10"})
    assert findings_after(desk, "txt", ["Q1", "10", "Q2", "20"], ["Q1", "20", "Q2", "10"], *effects) == []


def test_a_required_paragraph_does_not_hide_the_one_that_it_replaced(desk):
    now = edited("Write to us.", "Preamble")
    assert findings_after(desk, "md", TERMS, now, ("create", {"text": "Preamble"})) == [
        'deleted, under "Notice": deleted: "Write to us."'
    ]


@pytest.mark.parametrize(("section", "findings"), [("Notice", 0), ("Law", 2)])
def test_twins_are_told_apart_by_their_section(desk, section, findings):
    effect = ("update", {"text": "N/A", "section": section}, {"text": "None"})
    assert len(findings_after(desk, "md", TERMS, edited("N/A", "None"), effect)) == findings


def test_a_new_heading_changes_nothing_below_it(desk):
    now = edited(CLAUSE, "# Deadline", "In short.", CLAUSE.replace("30", "45"))
    effects = [
        ("update", {"section": "Payment", **TO_45[1]}, TO_45[2]),
        ("create", {"text": "Deadline", "kind": "heading"}),
        ("create", {"text": "In short.", "section": "Deadline"}),
    ]
    assert findings_after(desk, "md", TERMS, now, *effects) == []


@pytest.mark.parametrize("section", ["Notice", "Letters"])
def test_a_renamed_heading_goes_by_either_name(desk, section):
    effects = (
        ("update", {"text": "Notice"}, {"text": "Letters"}),
        ("create", {"text": "Soon", "section": section}),
    )
    assert findings_after(desk, "md", TERMS, edited("# Notice", "# Letters", "Soon"), *effects) == []


def test_a_lost_section_is_one_finding(desk):
    assert findings_after(desk, "md", TERMS, TERMS[:3] + TERMS[6:]) == [
        'deleted, heading "Notice": deleted: the section "Notice", with "Write to us.", "N/A"'
    ]


@pytest.mark.parametrize(
    ("effect", "findings"),
    [(("delete", {"section": "Notice"}, None, {"count": "all"}), 0), (("delete", {"text": "Notice"}), 1)],
)
def test_to_delete_a_heading_is_not_to_delete_its_section(desk, effect, findings):
    assert len(findings_after(desk, "md", TERMS, TERMS[:3] + TERMS[6:], effect)) == findings


def test_a_lost_section_is_not_mistaken_for_what_stands_in_its_place(desk):
    assert findings_after(desk, "md", TERMS, [*TERMS[:3], "Stray", *TERMS[6:]]) == [
        'deleted, heading "Notice": deleted: the section "Notice", with "Write to us.", "N/A"',
        'out_of_scope, under "Payment": added: "Stray"',
    ]


def test_an_edit_claims_no_link(desk):
    assert findings_after(desk, "md", ["In 30 days, [pay](a)"], ["In 45 days, [pay](b)"], TO_45) == [
        'out_of_scope, main text: link changed from "a" to "b"'
    ]


def test_a_split_paragraph_is_one_finding(desk):
    now = edited(CLAUSE, "Pay within 45 days of the invoice.", "Late fees apply.")
    assert findings_after(desk, "md", TERMS, now, TO_45) == [
        f'out_of_scope, under "Payment": "{CLAUSE}" was split into 2 paragraphs'
    ]


def test_joined_paragraphs_are_one_finding(desk):
    assert findings_after(desk, "txt", ["One two three.", "Four five."], ["One two three. Four five."]) == [
        'out_of_scope, main text: 2 paragraphs were joined into "One two three. Four five."'
    ]


MOVED = [*TERMS[:2], TERMS[3], TERMS[2], *TERMS[4:]]


def test_a_moved_paragraph_is_seen_as_such(desk):
    assert findings_after(desk, "md", TERMS, MOVED) == [
        'out_of_scope, under "Payment": moved (now under "Notice"): "Prices exclude tax."'
    ]


@pytest.mark.parametrize(
    ("now", "kinds"), [(MOVED, []), (TERMS, ["missing"]), ([*TERMS[:2], *TERMS[3:], TERMS[2]], ["wrong"])]
)
def test_a_move_can_be_required(desk, now, kinds):
    effect = ("move", {"text": TERMS[2]}, {"section": "Notice"})
    assert [each.partition(",")[0] for each in findings_after(desk, "md", TERMS, now, effect)] == kinds


def test_empty_lines_come_with_a_required_paragraph_only(desk):
    before, now = ["A", "", "B", "", "C", "D"], ["A", "", "New", "", "B", "", "C", "", "D"]
    assert findings_after(desk, "docx", before, now, ("create", {"text": "New"})) == [
        "out_of_scope, main text: added: an empty line"
    ]


def test_forbid_wins_over_a_claim(desk):
    forbid = [{"in": "doc", "where": {"section": "Payment"}, "why": "agreed"}]
    (found,) = findings_after(
        desk, "md", TERMS, edited(CLAUSE, CLAUSE.replace("30", "45")), TO_45, forbid=forbid
    )
    assert found.endswith("forbidden: agreed")


def test_checks_see_the_document_as_it_is(desk):
    check = {"filled": {"in": "doc", "where": {"section": "Tax"}, "count": 2}}
    now = edited(TERMS[2], "# Tax", TERMS[2])
    assert findings_after(desk, "md", TERMS, now, ("create", {"text": "Tax"}), check=check) == []


def test_a_waiver_outlasts_other_edits_but_not_its_own(desk):
    path = begin_document(desk, "md", TERMS, allow=[{"in": "doc", "change": "create"}])
    save_text(path, edited("Signed", "Signed by Bo"))
    (finding,) = desk.verify().to_dict()["findings"]
    assert desk.command("waive", "op-1", finding["id"], "--reason", "fine").code == 0
    save_text(path, ["# Intro", "Hello", *edited("Signed", "# End", "Signed by Bo")])
    assert findings_now(desk) == []
    save_text(path, edited("Signed", "Signed by Al"))
    assert len(findings_now(desk)) == 1


def track(paragraph, *runs):
    """Each run is its text and, if it is tracked, `ins` or `del`."""
    paragraph.clear()
    for text, change in runs:
        run = paragraph.add_run(text)._r
        if change:
            wrapper = OxmlElement(f"w:{change}", {qn("w:author"): "Agent", qn("w:id"): "1"})
            run.addprevious(wrapper)
            wrapper.append(run)
            run[-1].tag = qn("w:delText" if change == "del" else "w:t")


def test_a_tracked_change_does_the_work_and_hides_no_other(desk):
    effects = TO_45, ("delete", {"text": "Old rule"})
    path = begin_document(desk, "docx", ["Pay in 30 days.", "Old rule", "Kept", "Lost rule", "End"], *effects)
    document = docx.Document(path)
    track(document.paragraphs[0], ("Pay in ", None), ("30", "del"), ("45", "ins"), (" days.", None))
    track(document.paragraphs[1], ("Old rule", "del"))
    document.save(path)
    assert findings_now(desk) == []
    track(document.paragraphs[3], ("Lost rule", "del"))
    document.save(path)
    assert findings_now(desk) == ["out_of_scope, main text: text changed: [- Lost rule]"]


def test_the_tracked_changes_of_others_must_stay(desk):
    def reviewed(path):
        save_word(path, ["x"])
        document = docx.Document(path)
        track(document.paragraphs[0], ("Pay in 30 days", None), (" net", "ins"))
        document.save(path)

    save_word(begin_document(desk, "docx", reviewed, TO_45), ["Pay in 45 days net"])
    assert findings_now(desk) == ["out_of_scope, main text: its tracked changes were accepted or removed"]


PRICES = [["Item", "Price", "Stock"], ["Bolt", "5", "yes"], ["Nut", "5", "yes"], ["Screw", "7", ""]]


@pytest.mark.parametrize(
    ("now", "effects", "findings"),
    [
        ([*PRICES[:2], ["Pin", "5", "yes"], *PRICES[2:]], [("create", {"text": "Pin"})], []),
        ([*PRICES[:2], PRICES[3]], [("delete", {"text": "Nut"})], []),
        ([*PRICES[:3], ["Screw", "7", "no"]], [("update", {"row": 4, "column": 3}, {"text": "no"})], []),
        ([*PRICES[:3], ["Screw", "7", "no"]], [("create", {"text": "no"})], []),
        ([*PRICES[:2], PRICES[3]], [], ['deleted, table 1, row 3: deleted, with "Nut", "5" and 1 more']),
        ([row[:2] for row in PRICES], [], ['deleted, table 1, column 3: deleted: "Stock", "yes" and 1 more']),
        (
            [PRICES[0], ["Pin", "1", "no"], PRICES[1], ["Nut", "6", "yes"], PRICES[3]],
            [("create", {"text": "Pin"})],
            ["out_of_scope, table 1, row 3, column 2: text changed: [5 → 6]"],
        ),
    ],
)  # fmt: skip
def test_tables_go_by_rows(desk, now, effects, findings):
    def markdown(rows):
        lines = [f"| {' | '.join(row)} |" for row in (rows[0], ["-"] * len(rows[0]), *rows[1:])]
        return ["Prices", "\n".join(lines), "End"]

    assert findings_after(desk, "md", markdown(PRICES), markdown(now), *effects) == findings


def test_a_row_is_added_to_a_table_in_word(desk):
    path = begin_document(desk, "docx", ["Prices", PRICES, "End"], ("create", {"text": "Pin"}))
    document = docx.Document(path)
    row = document.tables[0].rows[1]._tr
    row.addnext(copy.deepcopy(row))
    document.tables[0].cell(2, 0).text = "Pin"
    document.save(path)
    assert findings_now(desk) == []


@pytest.mark.parametrize(
    "now",
    [
        "Pay in 45 days or never. Refunds take 30 days.",
        "Pay in not 45 days. Refunds take 30 days.",
        "Pay in 45 days. Refunds take 90 days.",
    ],
)
def test_named_words_give_way_only_to_the_required_ones(desk, now):
    (found,) = findings_after(desk, "txt", ["Pay in 30 days. Refunds take 30 days."], [now], TO_45)
    assert found.endswith(TOO_FAR)


@pytest.mark.parametrize("match", ["500", "Fee"])
@pytest.mark.parametrize("now", ["$1750", "$7500", "$750,000", "$0.750", "$-750"])
def test_a_required_figure_is_no_piece_of_another(desk, match, now):
    effect = ("update", {"text": {"contains": match}}, {"text": {"contains": "750"}})
    (found,) = findings_after(desk, "txt", ["Fee: $500 net"], [f"Fee: {now} net"], effect)
    assert found.endswith(TOO_FAR)


def test_a_new_figure_keeps_its_currency(desk):
    effect = ("update", {"text": {"contains": "500"}}, {"text": {"contains": "750"}})
    (found,) = findings_after(desk, "txt", ["Fee: $500 net"], ["Fee: €750 net"], effect)
    assert "[$500 → €750]" in found


def with_fields(*pieces):
    """Saves one paragraph. Each piece is plain text, or a field's instruction and what it shows."""

    def save(path):
        document = docx.Document()
        paragraph = document.add_paragraph()
        for piece in pieces:
            run = paragraph.add_run(piece if isinstance(piece, str) else piece[1])._r
            if not isinstance(piece, str):
                run.addprevious(field := OxmlElement("w:fldSimple", {qn("w:instr"): piece[0]}))
                field.append(run)
        document.save(path)

    return save


NAME = (r' MERGEFIELD "First name" \* Upper \* MERGEFORMAT ', "«First name»")
CITY, CLAUSE_NUMBER = ("MERGEFIELD City", "«City»"), ("SEQ clause", "4")


@pytest.mark.parametrize(
    ("now", "is_fine"),
    [
        (("Dear Bo of ", CITY, ", see ", CLAUSE_NUMBER), True),
        (("Dear ", (NAME[0], "Bo"), " of ", CITY, ", see ", CLAUSE_NUMBER), True),
        (("Dear Bo of «City», see ", CLAUSE_NUMBER), False),
        (("Dear Bo of ", CITY, ", see 4"), False),
        (("Dear ", ("DOCPROPERTY Name", "Bo"), " of ", CITY, ", see ", CLAUSE_NUMBER), False),
    ],
)
def test_a_merge_field_may_give_way_to_its_value(desk, now, is_fine):
    before = with_fields("Dear ", NAME, " of ", CITY, ", see ", CLAUSE_NUMBER)
    effect = ("update", {"text": {"contains": "«First name»"}}, {"text": {"contains": "Bo"}})
    with_fields(*now)(begin_document(desk, "docx", before, effect))
    assert ["fields changed" in each for each in findings_now(desk)] == ([] if is_fine else [True])


@pytest.mark.parametrize(("old", "new"), [("Ann", "田中"), ("田中", "Ann"), ("Ann", "محمد")])
@pytest.mark.parametrize("line", ["Dear {} here", "*Dear* {} here"])
def test_words_in_another_script_change_no_look(desk, line, old, new):
    effect = ("update", {"text": {"contains": old}}, {"text": {"contains": new}})
    assert findings_after(desk, "docx", [line.format(old)], [line.format(new)], effect) == []


def test_words_that_stay_in_another_script_keep_its_font(desk):
    effect = ("update", {"text": {"contains": "30"}}, {"text": {"contains": "45"}})
    path = begin_document(desk, "docx", ["田中 pays 30"], effect)
    document = docx.Document(path)
    (run,) = document.paragraphs[0].runs
    run.text = "田中 pays 45"
    run._r.get_or_add_rPr().get_or_add_rFonts().set(qn("w:eastAsia"), "MS Gothic")
    document.save(path)
    (finding,) = findings_now(desk)
    assert 'east_asian_font changed from "minorEastAsia" to "MS Gothic"' in finding
