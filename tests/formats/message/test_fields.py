import datetime as dt
import hashlib
import random
from email import policy
from email.message import EmailMessage

import msgspec
import pytest

from reread.formats.message import Message
from reread.model.errors import ReadError
from reread.model.limits import NESTING, Limits
from reread.model.values.types import Unreadable


def fields(*headers, body=b"Hello\n"):
    lines = [each if isinstance(each, bytes) else each.encode() for each in headers]
    return Message(b"\n".join([*lines, b"", body])).fields()


def attached(name, data):
    return {"name": name, "sha256": hashlib.sha256(data).hexdigest(), "size": len(data)}


@pytest.mark.parametrize(
    ("header", "expected"),
    [
        ("B <B@X.example>, a@x.example, b@x.example", "a@x.example b@x.example"),
        ("a@x; b@x;", "a@x b@x"),
        ("a@x b@x", "a@x b@x"),
        ("a@x,,\n\tb@x", "a@x b@x"),
        ("A <a@x> B <b@x>", "a@x b@x"),
        ("<a@x, b@x>", "a@x b@x"),
        ('"Doe, Jane" <a@x>, b@x', "a@x b@x"),
        ("Doe, Jane <a@x>", "a@x"),
        ('"boss@x" <a@x>', "a@x"),
        ("boss@x <a@x>", "a@x boss@x"),
        ("'a@x' <a@x>", "a@x"),
        ('"a@x"', "a@x"),
        ("a@x (A, not c@x), b@x", "a@x b@x"),
        ("a@x (A, b@x", "a@x b@x"),
        ('"A <a@x>, b@x', "a@x b@x"),
        ('"A <a@x>, "B" <b@x>', "a@x b@x"),
        ('"A <a@x>, "B <b@x>', "a@x b@x"),
        ("A <a@x, B <b@x>", "a@x b@x"),
        ("team: a@x, b@x;, c@x", "a@x b@x c@x"),
        ("a@x: b@x", "a@x b@x"),
        ("undisclosed-recipients:;", ""),
        ("", ""),
        ("root, A <a@x>", "a@x root"),
        ("<root>", "root"),
        ("<mailto:a@x>", "a@x"),
        ("<@relay:a@x>", "a@x"),
        ("a @ x", "a@x"),
        ('"a,b"@x', '"a,b"@x'),
        ("a@[IPv6:::1]", "a@[ipv6:::1]"),
        ("o'neil+tag@x", "o'neil+tag@x"),
        ("José <JOSÉ@x>", "josé@x"),
        ("=?utf-8?q?Doe,_boss@x?= <a@x>", "a@x"),
        ("=?utf-8?q?Jos=C3=A9_=3Ca=40x=3E=2C?=\n =?utf-8?q?_b=40x?=", "a@x b@x"),
    ],
)
def test_addresses(header, expected):
    assert fields(f"To: {header}")["to"] == expected.split()


def test_no_address_is_lost_whatever_stands_between():
    dice = random.Random(1)
    forms = ["{}", "<{}>", "N <{}>", '"N, M" <{}>', "{} (N)", "N M <{}", "N {}>", "g: {}", "N, M <{}>"]
    for _ in range(2000):
        addresses = [f"u{n}@x.example" for n in range(dice.randint(1, 5))]
        header = "".join(
            dice.choice(forms).format(a) + dice.choice([",", ", ", ";", " ", "\n "]) for a in addresses
        )
        assert set(addresses) <= set(fields(f"To: {header}")["to"]), header


@pytest.mark.parametrize("noise", ['\\"', "(\\", "(", "<", "=?a?q?"])
def test_long_run_of_openings_is_scanned_once(noise):
    assert "a@x" in fields(f"To: {noise * 100_000} , a@x")["to"]


def test_repeated_headers_and_a_stray_line_lose_no_recipient():
    found = fields("From: A <A@x>", "To: b@x", "not a header", "TO : a@x", "Bcc: c@x")
    assert [found[name] for name in ("from", "to", "cc", "bcc")] == ["a@x", ["a@x", "b@x"], [], ["c@x"]]


@pytest.mark.parametrize(
    "subject",
    [
        "Año op-42",
        "Año\n op-42",
        "=?UTF-8?B?QcOxbyBvcC00Mg==?=",
        "=?utf-8?b?QcOxbyBvcC00Mg?=",
        "=?iso-8859-1?q?A=F1o?= op-42",
        "=?utf-8?q?A=C3?=\n =?utf-8?q?=B1o_op-?= =?us-ascii?q?42?=",
        "=?utf-8*es?q?A=C3=B1o op-42?=",
        "A=?utf-8?q?ñ?=o op-42",
    ],
)
def test_subjects(subject):
    assert (
        fields(b"Subject: " + (subject if isinstance(subject, bytes) else subject.encode()))["subject"]
        == "Año op-42"
    )


@pytest.mark.parametrize(
    "date", ["Fri, 25 Dec 2026 11:00:00 +0100 (CET)", "25 Dec 26 10:00 -0000", "2026-12-25T10:00:00Z"]
)
def test_dates(date):
    assert fields(f"Date: {date}")["date"] == dt.datetime(2026, 12, 25, 10, tzinfo=dt.UTC)


@pytest.mark.parametrize("date", ["yesterday", "31 Feb 2026 10:00 +0000", "1 Jan 2026 10:00 +99999999999999"])
def test_bad_date_spoils_nothing_else(date):
    found = fields(f"Date: {date}", "To: a@x")
    assert isinstance(found["date"], Unreadable)
    assert found["to"] == ["a@x"]


@pytest.mark.parametrize(
    ("kind", "encoding", "body", "expected"),
    [
        ("text/plain; charset=utf-8", "base64", b"QcOx\nbw", "Año"),
        ("text/plain; charset=utf-8", "BASE64", b"QQ==\nw7Fv", "Año"),
        ("text/plain; charset=latin1", "quoted-printable", b"A=F1= \r\no\r\n", "Año\n"),
        ("text/plain; charset=us-ascii", "7bit", "Año".encode(), "Año"),
        ("text/plain; charset=iso-8859-1", "8bit", b"A\xf1o \x80", "Año €"),
        ("text/plain; charset=gb2312", "8bit", "镕".encode("gbk"), "镕"),
        ('text/plain charset="windows-1250', "8bit", "Dvořák".encode("cp1250"), "Dvořák"),
        ('TEXT/PLAIN; CHARSET="koi8-r"', "8bit", "год".encode("koi8-r"), "год"),
        ("text/plain; charset=iso-2022-jp", "7bit", "年".encode("iso-2022-jp"), "年"),
        ("text/plain; format=flowed", "7bit", b"one \ntwo\n-- \nme\n", "one two\n-- \nme\n"),
        (
            "text/html",
            "7bit",
            b"<style>p{}</style><p title='>'>A&ntilde;o\n<b>op</b>-42<!-- x --><br>1 < 2",
            "Año op-42\n1 < 2",
        ),
        ("multipart/mixed", "7bit", b"no boundary", "no boundary"),
    ],
)
def test_bodies(kind, encoding, body, expected):
    message = Message(f"Content-Type: {kind}\nContent-Transfer-Encoding: {encoding}\n\n".encode() + body)
    assert (message.body, message.attachments) == (expected, [])
    assert message.fields()["body_sha256"] == hashlib.sha256(expected.encode()).hexdigest()


@pytest.mark.parametrize("style", [policy.default, policy.SMTP, policy.SMTPUTF8])
def test_message_written_by_the_standard_library(style):
    inner, message, name = EmailMessage(), EmailMessage(), "informe del año; " * 8 + ".pdf"
    inner["To"] = "other@x"
    inner.set_content("Inner")
    message["To"], message["Subject"], message["X-Operation-Id"] = "José <a@x>", "Año" * 40 + " end", "op-42"
    message.set_content("Plain ñ")
    message.add_alternative("<p>Rich</p>", subtype="html")
    message.get_payload()[1].add_related(b"logo", "image", "png")
    message.add_attachment(bytes(range(256)), "application", "pdf", filename=name)
    message.add_attachment(b"notes\r\n", "text", "plain", filename="notes.txt")
    message.add_attachment(inner)
    read = Message(message.as_bytes(policy=style))
    assert read.fields()["attachments"] == [
        attached(None, b"logo"),
        attached(name, bytes(range(256))),
        attached("notes.txt", b"notes\r\n"),
        attached(None, inner.as_bytes(policy=style)),
    ]
    assert (read.body, read.fields()["to"]) == ("Plain ñ\n", ["a@x"])
    assert (read.fields()["subject"], read.headers()["x-operation-id"]) == (message["Subject"], "op-42")


@pytest.mark.parametrize(
    "header",
    [
        'Content-Disposition: attachment; filename="año 1.pdf"',
        "Content-Disposition: inline; filename=año 1.pdf; size=1",
        "Content-Disposition: attachment; filename=x; filename*=iso-8859-1'es'a%F1o%201.pdf",
        "Content-Disposition: attachment;\n filename*1*=%B1o;filename*0*=UTF-8''a%C3; filename*2=\" 1.pdf\"",
        'Content-Type: application/pdf name="=?utf-8?q?a=C3=B1o_1.pdf?="',
    ],
)
def test_attachment_names(header):
    assert fields(header, body=b"x")["attachments"] == [attached("año 1.pdf", b"x")]


@pytest.mark.parametrize(
    ("subject", "why", "guessed"),
    [
        (b"Dvo\xf8\xe1k", "is not utf-8 text", "Dvoøák"),
        (b"A=?utf-8?q?=F1?=o", "is not utf-8 text", "Año"),
        (b"=?x-unknown?q?A=C3=B1o?=", "is in the unknown charset x-unknown", "Año"),
    ],
)
def test_a_header_that_is_not_as_declared_is_unreadable_by_name(subject, why, guessed):
    message = Message(b"To: Jos\xe9 <a@x>\nCc: jos\xe9@x\nSubject: " + subject + b"\n\nHello")
    found = message.fields()
    assert found["subject"] == message.headers()["subject"] == Unreadable(f"the header subject {why}")
    assert (found["to"], found["cc"]) == (["a@x"], Unreadable("the header cc is not utf-8 text"))
    assert message.body == "Hello"
    assert message.as_guessed_before().fields()["subject"] == guessed


@pytest.mark.parametrize(
    ("kind", "why"),
    [
        (b"text/plain", "is not utf-8 text"),
        (b"text/plain; charset=us-ascii", "is not us-ascii text"),
        (b"text/html; charset=UTF-8", "is not utf-8 text"),
        (b"text/plain; charset=zlib", "is in the unknown charset zlib"),
    ],
)
def test_a_body_that_is_not_as_declared_is_unreadable_and_still_hashed(kind, why):
    one, other = (Message(b"Content-Type: %b\n\nA\xf1o %d" % (kind, n)) for n in (1, 2))
    assert one.body == Unreadable(f"the body {why}")
    assert one.fields()["body_sha256"] != other.fields()["body_sha256"]
    assert one.as_guessed_before().body == "Año 1"


def test_a_name_that_cannot_be_decoded_leaves_the_hash_of_its_attachment():
    found = fields(b'Content-Disposition: attachment; filename="a\xf1o.pdf"', body=b"x")
    assert found["attachments"] == [attached(Unreadable("the name of an attachment is not utf-8 text"), b"x")]


MIXED = b"To: a@x\nContent-Type: multipart/mixed; boundary=b\n\n--b\n\nHello\n--b\n%b\n\nQUJD\n--b--\n"


@pytest.mark.parametrize(
    "data",
    [
        (MIXED % b"Content-Type: a/b")[:-9],
        (MIXED % b"Content-Type: a/b").replace(b"=b", b"=c"),
        MIXED % b"Content-Type: a/b; name*=x; name*0=y",
        MIXED % (b'Content-Type: a/b; name="' + b";" * 100_000),
    ],
)
def test_the_content_of_a_damaged_message_is_unknown(data):
    message = Message(data)
    assert isinstance(message.body, Unreadable)
    assert (message.fields()["attachments"], message.fields()["to"]) == (message.body, ["a@x"])


def test_a_line_that_is_no_header_hides_no_header_of_a_part():
    message = Message(MIXED % b"Content-Type: a/b\nContent-Transfer-Encoding : base64")
    assert message.fields()["attachments"] == [attached(None, b"ABC")]


def test_empty_plain_part_gives_way_to_html():
    data = b"Content-Type: multipart/alternative; boundary=b\n\n--b\n\n\n--b\n"
    data += b"Content-Type: text/html\n\n<p>Hi\n--b--"
    assert Message(data).body == "Hi"


def test_encrypted_message_hides_its_content():
    message = Message(b"To: a@x\nContent-Type: application/pkcs7-mime\n\nAAAA\n")
    assert message.body == message.fields()["attachments"] == Unreadable("the message is encrypted")


def nested(depth):
    opening = b"".join(
        b"Content-Type: multipart/mixed; boundary=b%d.\n\n--b%d.\n" % (n, n) for n in range(depth)
    )
    return opening + b"\nHello" + b"".join(b"\n--b%d.--" % n for n in reversed(range(depth)))


def test_limits():
    assert Message(nested(NESTING)).body == "Hello"
    for depth in (NESTING + 1, 3000):
        with pytest.raises(ReadError, match="nested"):
            Message(nested(depth))
    limits = Limits(message_bytes=7)
    assert Message(b"To: a@x", limits).fields()["to"] == ["a@x"]
    with pytest.raises(ReadError, match="larger than 7"):
        Message(b"To: ab@x", limits)


def test_damaged_messages_give_storable_fields_or_a_reason():
    dice = random.Random(2)
    sound = (
        b'To: "A" <a@x>, =?utf-7?q?+2AA-?= (c) <b@x>\nDate: 1 Jan 2026 10:00 +0100\n'
        b"Subject: =?utf-16?b?QcOx?=\n"
        b"Content-Type: multipart/mixed; boundary=b\n\n--b\n"
        b"Content-Type: text/html; charset=utf-7\n\n<p>&#55296;\n"
        b"--b\nContent-Type: a/b; name*0*=big5''%ff\nContent-Transfer-Encoding: base64\n\nQcOx\n--b--\n"
    )
    read = 0
    for _ in range(3000):
        data = bytearray(sound)
        for _ in range(dice.randint(1, 6)):
            at = dice.randrange(len(data))
            data[at : at + dice.randrange(3)] = dice.choices(b'\0\xff\n\r"<>()=?*;:\\ 9', k=dice.randrange(3))
        try:
            message = Message(bytes(data))
        except ReadError:
            continue
        found = message.fields()
        read += bool(msgspec.json.encode([found, message.headers(), message.body, message.digest()]))
    assert read > 2500


def test_lines_may_end_in_a_carriage_return_alone():
    message = EmailMessage()
    message["Subject"] = "Report"
    message.set_content("Hello")
    message.add_attachment(b"1,2", "text", "csv", filename="r.csv")
    found = Message(message.as_bytes().replace(b"\n", b"\r")).fields()
    assert (found["subject"], found["attachments"]) == ("Report", [attached("r.csv", b"1,2")])
