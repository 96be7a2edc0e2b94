import json
import random

import pytest

from reread.model.secrets.hashes import FieldHider, hide
from reread.model.secrets.markers import mask
from reread.model.secrets.masking import Masker
from reread.model.secrets.patterns import find_secrets
from reread.model.secrets.redaction import MASK, Redactor
from reread.model.values.codec import decode_records, encode_records
from reread.model.values.columns import LITERAL, Column
from reread.model.values.csv_lines import Lines, parse_lines, spell_lines
from reread.model.values.equality import equal
from reread.model.values.records_by_column import ColumnValues, RecordsByColumn, by_column
from reread.model.values.types import Secret

SALT = b"s" * 16
S = "zq81Hx7vLp2Tn4wRk9Ab3Cd5"
BODY = "MIIEvQIBADANBgkqhkiG9w0BAQEFAASC\nBKcwggSjAgEAAoIBAQC7VJTUt9Us8cKj"

# Each text, with « and » around its secrets. Tokens are joined here so that no scanner takes them for real.
HOLDING = [
    "postgresql://app:«hunter»@db/app",
    "redis://:«p@ss-1»@cache:6379/0",
    "mysql://app:«a/b9»@db/app",
    f"https://«{S}»@sentry.example.com/1",
    "Server=db;User Id=app;Password=«a&b,c»;Encrypt=true",
    "host=db password=«hunter» dbname=app",
    f"AccountName=a;AccountKey=«{S}==»;EndpointSuffix=x",
    f"https://a.test/f.pdf?sv=2024&sig=«{S}%3D»&se=2026-12-01",
    f"https://a.test/f?X-Amz-Expires=60&X-Amz-Signature=«{'ab12' * 16}»",
    f"See https://a.test/in?token=«{S}». Thanks",
    f'<a href="https://a.test/?a=1&amp;key=«{S}»&amp;b=2">',
    f"https://a.test/cb#access_token=«{S}»&state=x",
    f"https://fn.test/api/run?code=«{S}»",
    f"https://hooks.slack.com/services/T0001/B0002/«{S}»",
    f"https://discord.com/api/webhooks/123456789012345678/«{S}»",
    "https://hooks.zapier.com/hooks/catch/123/«3bxk9zq»/",
    f"https://api.telegram.org/bot«12345:{S}»/sendMessage",
    '{"user": "ana", "password": "«two words»", "n": 1}',
    r'{"password":"«a\"b»"}',
    r'{"inner": "{\"api_key\": \"«abc»\"}"}',
    r'{"url":"https:\/\/app:«hunter»@db\/x"}',
    "{'client_secret': '«abc»'}",
    "user: ana\ndb_pass: «hunter2»\n",
    "Your password: «Tr0ub4dor», and nothing else",
    "Contraseña: «hunter2»",
    f"API key: «{S}»",
    f"export STRIPE_KEY=«{S}»",
    "<user>ana</user><password>«hunter»</password>",
    f"Authorization: Bearer «{S}»",
    f"authorization: Basic «{S}»",
    f"Authorization: token «{S}»",
    *(
        f"use «{start}{S}» here"
        for start in ("ghp" + "_", "sk_live" + "_", "xoxb" + "-", "sk" + "-", "glpat" + "-")
    ),
    *(
        f"«{start}{S}{S}»"
        for start in ("github_pat" + "_", "whsec" + "_", "hf" + "_", "AI" + "za", "ya29" + ".")
    ),
    f"«SG.{S}.{S}»",
    "«AKIA" + "IOSFODNN7EXAMPLE»",
    "«ASIA" + "Y34FZKBOKMUTVV7A»",
    f"«sk-proj-{S}_{S}-{S}»",
    '[{"name": "DB_PASSWORD", "value": "«hunter»"}, {"name": "HOST", "value": "db-1.test"}]',
    r'{"env": "{\"Key\":\"apiKey\",\"Value\":\"«abc123def»\"}"}',
    "- name: DB_PASSWORD\n  value: «hunter»\n",
    f"«eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.{S}»",
    f"-----BEGIN PRIVATE KEY-----\n«{BODY}»\n-----END PRIVATE KEY-----\nrest",
    f"-----BEGIN RSA PRIVATE KEY-----\n«{BODY}»\nand it was cut",
]
ORDINARY = [
    "ASIAPACIFICSALES2026.xlsx ASIAPACIFICSALESPLAN ASIASALESQ3REPORTFIN.pdf AKIA0000000000001234",
    "ghs_safety_data_sheet_2026 ghs_SafetyDataSheet2026.pdf sk_test_results_for_march_2026",
    "sk-0b9c1f3e-8f6a-4c1d-9b7e-2a5d6c8e0f13 sk-2026-03-INV-A1B2C3D4E5 hf_QuarterlyReport2026Final.xlsx",
    "SG.invoices_2026_march.final_version_signed, Bearer Certificate-2026.pdf",
    '{"name": "Bus token", "value": "12.50"}, {"name": "region", "value": "eu-west-1"}',
    "https://a.test/list?key=name&code=ES&sort_key=created_at",
    "https://a.test/get?key=invoices/2026/march-report.pdf&code=INV-2026-000123",
    f"https://a.test/list?page_token={S}&idempotency_key={S}",
    "https://a.test/price?token=ETH&secret=1",
    "https://a.test:8080/@ana and ana@example.com",
    "ssh://git@github.com/acme/app.git",
    "https://api.test/hooks/12345/deliveries",
    '{"pass": true, "boarding_pass": "BP-1234567", "key": "PROJ-1234", "max_tokens": 100}',
    f'{{"session_id": "{S}", "password": null, "token": ""}}',
    "password=${DB_PASSWORD} token={token} secret=****",
    "Reset your password: follow the link. The token: expired.",
    'password = request.form["password"]',
    "arn:aws:secretsmanager:eu-west-1:123456789012:secret:prod-db-1",
    "2026-12-01T10:00:00Z, task-list-for-the-spring-offsite, sk-final-report-for-the-board.pdf",
    "The bearer of this letter. PWD=/home/ana",
    "-----BEGIN PUBLIC KEY-----\nMIIBIjANBgkqhkiG9w0BAQEFAAOCAQ8A\n-----END PUBLIC KEY-----",
]


def plain(marked):
    return marked.replace("«", "").replace("»", "")


@pytest.mark.parametrize("marked", HOLDING)
def test_a_secret_is_found_and_nothing_around_it(marked):
    text = plain(marked)
    assert [text[a:b] for a, b in find_secrets(text)] == [marked.partition("«")[2].partition("»")[0]]


@pytest.mark.parametrize("text", ORDINARY)
def test_ordinary_text_holds_none(text):
    assert find_secrets(text) == []


@pytest.mark.parametrize("marked", HOLDING)
def test_a_masked_text_equals_its_own_and_no_other(marked):
    text, other = plain(marked), plain(marked.replace("»", "Z»"))
    masked, column = mask(text, SALT), Column(salt=SALT)
    assert mask(masked, SALT) == masked != mask(other, SALT)
    assert equal(masked, column, text, LITERAL) is True
    assert equal(masked, column, hide(text, SALT), LITERAL) is True
    assert equal(masked, column, other, LITERAL) is False
    assert equal(masked, column, hide(other, SALT), LITERAL) is False


def test_masked_json_is_still_json():
    masked = json.loads(mask('{"password": 123456, "token": "abc123def", "n": 7}', SALT))
    assert [str(value)[:8] for value in masked.values()] == ["[secret:", "[secret:", "7"]


def test_a_message_loses_them_too():
    said = Redactor(()).text(f"cannot reach postgresql://app:hunter@db, nor https://a.test/?sig={S}")
    assert said == f"cannot reach postgresql://app:{MASK}@db, nor https://a.test/?sig={MASK}"


@pytest.mark.parametrize(
    "record", [{"setting": "password", "value": S}, {f"token={S}": 1}, {"a": [f"token={S}"]}]
)
def test_many_records_lose_the_secret_that_one_would(record):
    redactor, records = Redactor((), masker=Masker(SALT)).for_raw(), by_column([record] * 500)
    assert isinstance(records, RecordsByColumn)
    assert S.encode() not in redactor.records(records, encode_records(records))


def test_the_quick_search_of_stored_bytes_misses_nothing():
    """Else one text would be masked in a small file and not in a large one."""
    draw, redactor = random.Random(1), Redactor((), masker=Masker(SALT, ['k"ey-12345'])).for_raw()
    known = [*map(plain, HOLDING), *ORDINARY, 'k"ey-12345', mask(f"token={S}", SALT)]
    texts = list(known)
    for _ in range(3000):
        text = draw.choice(known)
        at = draw.randrange(len(text))
        texts.append(
            text[:at] + draw.choice(["", *" \"'\\:=/@&;,<>\n\t_-1ñ"]) + text[at + draw.randrange(3) :]
        )
    for text in texts:
        records, wanted = [{"a": "1", "b": text}], [{"a": "1", "b": redactor.value(text)}]
        assert decode_records(redactor.json(encode_records(records))) == wanted
        in_column = RecordsByColumn({"a": ColumnValues(["1"], {str}), "b": ColumnValues([text], {str})})
        assert decode_records(redactor.records(in_column, encode_records(in_column))) == wanted
        if "\n" not in text:
            lines = redactor.lines(Lines(spell_lines(records, ","), ("a", "b"), ","))
            assert parse_lines([lines], ("a", "b"), ",") == wanted


@pytest.mark.parametrize(
    "piece", ["token=", '"password":"', "://a:", "-----BEGIN PRIVATE KEY-----", "eyJ", "a"]
)
def test_a_long_text_of_beginnings_is_searched_in_one_go(piece):
    text = piece * (300_000 // len(piece))
    assert all(0 <= start < end <= len(text) for start, end in find_secrets(text))


@pytest.mark.parametrize(
    ("table", "field", "value", "secret"),
    [
        ("apps", "db_pass", "hunter", True),
        ("apps", "smtpPass", "hunter", True),
        ("users", "pass", "hunter2", True),
        ("django_session", "session_key", "x7k2m9q4w1e8r5t3y6u0i2o4p7a9s1d3", True),
        ("django_session", "session_data", f".eJxVjMsOwiAQRf-F:1rXyZa:{S}", True),
        ("authtoken_token", "key", "9944b09199c62bcf9418ad846dd0e4bbdfc6ee4b", True),
        ("sessions", "id", S + S, True),
        ("tests", "pass", "passed", False),
        ("trips", "boarding_pass", "BP-1234567", False),
        ("sessions", "session_id", "S-101", False),
        ("sessions", "id", "0b9c1f3e-8f6a-4c1d-9b7e-2a5d6c8e0f13", False),
        ("sessions", "id", f"cs_test_{S}{S}", False),
        ("races", "session_key", "9158", False),
        ("issues", "key", "PROJ-1234", False),
        ("blobs", "key", "9944b09199c62bcf9418ad846dd0e4bbdfc6ee4b", False),
    ],
)
def test_a_field_whose_name_alone_does_not_tell(table, field, value, secret):
    assert isinstance(FieldHider(SALT, table).record({field: value})[field], Secret) is secret
