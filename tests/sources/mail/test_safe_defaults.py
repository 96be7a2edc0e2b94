"""A required message goes to nobody else, and says what is required in each of its parts."""

import mailbox
from email.message import EmailMessage

import pytest
from msgspec.structs import replace
from support.desk import fresh_desk, kinds, messages

from reread.formats.decoding import AS_GUESSED_BEFORE
from reread.formats.message import Message
from reread.sources.mail.records import MESSAGES

desk = fresh_desk


def sent(desk, conditions, html=None, more="", **headers):
    box = mailbox.Maildir(desk.folder / "Sent")
    run = desk.begin(
        "sources: {sent: {type: mail, path: Sent, consistency: strong}}\n"
        f"require: {{e: {{create: sent, {conditions}}}}}\n{more}"
    )
    message = EmailMessage()
    for name, value in {"To": "ana@example.com", "Subject": "Payroll", **headers}.items():
        message[name] = value
    message.set_content("You are paid 100.00. See https://pay.example/1")
    if html:
        message.add_alternative(html, subtype="html")
    box.add(message)
    return run.verify()


@pytest.mark.parametrize("where", ["match", "with"])
@pytest.mark.parametrize(
    "headers",
    [{"Cc": "all@example.org"}, {"Bcc": "all@example.org"}, {"To": "ana@example.com, all@example.org"}],
)
def test_a_message_that_also_went_to_others_is_wrong(desk, where, headers):
    report = sent(desk, f"{where}: {{to: ana@example.com}}", **headers)
    assert (kinds(report), report.next_action) == (["wrong"], "escalate")
    assert "all@example.org" in messages(report)


@pytest.mark.parametrize(
    "conditions", ["with: {to: ana@example.com, cc: [bo@example.com]}", "with: {subject: Payroll}"]
)
def test_a_copy_is_right_where_it_is_named_or_no_recipient_is(desk, conditions):
    assert sent(desk, conditions, Cc="bo@example.com").state == "complete"


@pytest.mark.parametrize("where", ["match", "with"])
@pytest.mark.parametrize(("amount", "found"), [("<b>100.00</b>", []), ("900.00", ["wrong"])])
def test_a_condition_on_the_body_holds_for_the_html_part_too(desk, where, amount, found):
    html = f'<p>You are paid {amount}.</p><a href="https://pay.example/1">See it</a>'
    report = sent(desk, f"{where}: {{body: {{contains: [100.00, 'https://pay.example/1']}}}}", html)
    assert kinds(report) == found
    assert ("HTML parts differ" in messages(report)) == bool(found)


def test_an_html_part_with_the_same_words_equals_the_plain_one(desk):
    html = "<p>You are paid 100.00.</p><p>See https://pay.example/1</p>"
    assert sent(desk, "with: {body: 'You are paid 100.00. See https://pay.example/1'}", html)


def test_what_is_forbidden_is_found_in_the_html_part(desk):
    forbid = "forbid: [{in: sent, where: {body: {contains: salaries}}}]"
    assert kinds(sent(desk, "match: {subject: Payroll}", "<p>All salaries</p>", forbid)) == ["out_of_scope"]


AMOUNT = "with: {body: {contains: 100.00}}"


@pytest.mark.parametrize(
    "html",
    [
        '<p>You are paid 900.00. <a href="https://pay.example/?sum=100.00">See it</a></p>',
        '<p>You are paid 9<span style="color: red; DISPLAY: none !important"> <b>100.00</b></span></p>',
        "<div hidden><div>a</div> 100.00</div><p>You are paid 900.00</p>",
        '<p>You are paid 9 <span style="font-size:0px"><i style="font-size:2em">100.00</i></span></p>',
        '<div style="max-height:0;overflow:hidden">100.00</div>You are paid 900.00',
        '<style>.a, .b {display: none}</style><p class="x b">100.00</p>You are paid 900.00',
    ],
)
def test_an_amount_that_no_reader_sees_confirms_nothing(desk, html):
    assert kinds(sent(desk, AMOUNT, html)) == ["wrong"]


@pytest.mark.parametrize(
    "html",
    [
        '<div style="display:none">Preview<br></div><img src="cid:logo" hidden><p>Paid: 100.00</p>',
        "<p hidden>Preview<p>Paid: 100.00",
        '<td style="font-size:0"><div style="font-size:13px">Paid: 100.00</div></td>',
        '<p aria-hidden="true" title="is hidden" style="height:0;opacity:0.9">Paid: 100.00</p>',
        '<style>@media (max-width: 9em) {.b {display: none}}</style><p class="b">Paid: 100.00</p>',
    ],
)
def test_an_amount_beside_hidden_text_does(desk, html):
    assert sent(desk, AMOUNT, html).state == "complete"


@pytest.mark.parametrize(("conditions", "found"), [(AMOUNT, ["unknown"]), ("with: {subject: Payroll}", [])])
def test_what_an_image_says_is_unknown(desk, conditions, found):
    assert kinds(sent(desk, f"match: {{to: ana@example.com}}, {conditions}", '<img src="cid:x">')) == found


def test_so_it_is_where_the_body_is_what_finds_the_message(desk):
    assert kinds(sent(desk, "match: {body: {contains: 100.00}}", '<img src="cid:x">')) == ["unknown"]


@pytest.mark.parametrize("header", ["Resent-To", "Resent-Cc", "Resent-Bcc"])
@pytest.mark.parametrize(("named", "found"), [("", ["wrong"]), (", resent: [bo@example.org]", [])])
def test_a_message_that_was_resent_has_more_recipients(desk, header, named, found):
    report = sent(desk, f"with: {{to: ana@example.com{named}}}", **{header: "bo@example.org"})
    assert kinds(report) == found


def test_a_baseline_that_recorded_no_resent_recipients_gives_no_finding(desk, monkeypatch):
    message = b"To: ana@example.com\nResent-To: bo@example.org\nContent-Type: text/html\n\n<p hidden>a</p>b\n"
    mailbox.Maildir(desk.folder / "Sent").add(message)
    columns, fields = tuple(name for name in MESSAGES.columns if name != "resent"), Message.fields
    with monkeypatch.context() as earlier:
        earlier.setattr("reread.sources.mail.source.MESSAGES", replace(MESSAGES, columns=columns, added=()))
        earlier.setattr(Message, "fields", lambda it: {n: v for n, v in fields(it).items() if n in columns})
        run = desk.begin("sources: {sent: {type: mail, path: Sent, consistency: strong}}\nrequire: {}")
    assert run.verify().state == "complete"


SENT = "sources: {sent: {type: mail, path: Sent, consistency: strong}}\n"
LATIN = b"To: ana@example.com\nSubject: N\xf3mina\n\nA\xf1o\n"
CUT = b"To: ana@example.com\nContent-Type: multipart/mixed; boundary=b\n\n--b\n\nHello\n--b\nContent-Ty"


@pytest.mark.parametrize(
    ("message", "match"),
    [
        (LATIN, "subject: Nómina"),
        (LATIN, "body: {contains: Año}"),
        (LATIN.replace(b"ana", b"an\xe1"), "to: aná@example.com"),
        (CUT, "attachments.name: [report.pdf]"),
    ],
)
def test_a_new_message_that_cannot_be_read_is_unknown_and_an_old_one_is_nothing(desk, message, match):
    box = mailbox.Maildir(desk.folder / "Sent")
    box.add(message)
    run = desk.begin(f"{SENT}require: {{e: {{create: sent, match: {{{match}}}}}}}")
    assert kinds(run.verify()) == ["missing"]
    box.add(message)
    assert set(kinds(run.verify())) == {"unknown"}


def test_a_run_whose_baseline_guessed_at_charsets_is_read_alike(desk, monkeypatch):
    box = mailbox.Maildir(desk.folder / "Sent")
    box.add(LATIN)
    box.add(CUT)
    with monkeypatch.context() as earlier:
        earlier.setattr("reread.sources.mail.source.MESSAGES", replace(MESSAGES, added=MESSAGES.added[:-1]))
        earlier.setattr("reread.sources.mail.records.encoding_for", lambda *_: AS_GUESSED_BEFORE)
        run = desk.begin(SENT + "require: {}")
    assert run.verify().state == "complete"


@pytest.mark.parametrize("others", [0, 5])
def test_a_message_that_only_its_html_part_matches_is_not_missing(desk, others):
    box = mailbox.Maildir(desk.folder / "Sent")
    run = desk.begin(
        "sources: {sent: {type: mail, path: Sent, consistency: strong}}\n"
        "require: {e: {create: sent, each: [{text: You are paid.}], match: {body: '{text}'}}}\n"
    )
    for number in range(others + 1):
        message = EmailMessage()
        message["To"] = "ana@example.com"
        message.set_content(f"Open message {number} as HTML.")
        message.add_alternative("<p>Hello.</p>" if number else "<p>You are paid.</p>", subtype="html")
        box.add(message)
    assert sorted(kinds(run.verify())) == [*["out_of_scope"] * others, "wrong"]
