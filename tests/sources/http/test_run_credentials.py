"""Credentials that are given for one run, in Python and on the command line."""

import sys

import pytest
from support.desk import Desk
from support.http_server import Answer, Server

import reread
from reread.model.errors import UsageError

TOKENS = {"north": "tok-north-81731", "south": "tok-south-55209"}
CONTRACT = """
sources:
  crm:
    type: http
    url: ${API}/{tenant}
    headers: {Authorization: "Bearer ${CRM_TOKEN}"}
    key: id
    consistency: strong
    settle: 0s
require:
  added:
    create: crm
    match: {id: 1}
    repair:
      http: {url: "${API}/{tenant}", headers: {Authorization: "Bearer ${CRM_TOKEN}"}}
      idempotent: true
"""


@pytest.fixture
def desk(tmp_path, monkeypatch):
    records = {tenant: [] for tenant in TOKENS}

    def answer(seen):
        tenant = seen.path[1:]
        if seen.headers["authorization"] != f"Bearer {TOKENS[tenant]}":
            return Answer({}, 401)
        if seen.method == "POST":
            records[tenant].append(seen.json | {"by": TOKENS[tenant]})
        return records[tenant]

    desk = Desk(tmp_path)
    desk.contract(CONTRACT)
    with Server(answer) as server:
        monkeypatch.setenv("API", server.url)
        monkeypatch.setenv("CRM_TOKEN", "of-the-process")
        monkeypatch.setenv("REREAD_HOME", str(desk.home))
        yield desk


def test_two_runs_have_their_own_tokens_which_the_store_and_the_agent_never_get(desk):
    runs = [
        reread.begin(desk.contract_file, set={"tenant": tenant}, credentials={"CRM_TOKEN": token})
        for tenant, token in TOKENS.items()
    ]
    runs[0].run_agent([sys.executable, "-c", "import os; open('seen', 'w').write(os.environ['CRM_TOKEN'])"])
    assert (desk.folder / "seen").read_text() == "of-the-process"
    assert [run.repair(approve="added").state for run in runs] == ["complete", "complete"]
    runs[0].note(f"The agent said {TOKENS['north']}")
    north, given = runs[0].operation_id, {"CRM_TOKEN": TOKENS["north"]}
    assert reread.load(north).verify().state == "unverified"
    assert reread.load(north, credentials=given).verify().state == "complete"
    assert "401" not in str(reread.verify(desk.contract_file, set={"tenant": "north"}, credentials=given))
    assert not [token for token in TOKENS.values() if token.encode() in desk.stored()]


def test_a_credential_is_hidden_in_messages_whatever_its_name(desk):
    with Server(lambda seen: Answer({"message": f"Unknown {seen.headers['x-login']}"}, 401)) as server:
        desk.contract(CONTRACT.replace('Authorization: "Bearer ${CRM_TOKEN}"', 'X-Login: "${CRM}"'))
        given = {"API": server.url, "CRM": TOKENS["north"]}
        with pytest.raises(reread.ContractError, match=r"Unknown \[redacted\]"):
            reread.begin(desk.contract_file, set={"tenant": "north"}, credentials=given)


@pytest.mark.parametrize("credentials", [{"REREAD_STORE": "x"}, {"a b": "x"}, {"CRM_TOKEN": None}])
def test_faulty_credentials_are_refused(desk, credentials):
    with pytest.raises(UsageError, match="credential"):
        reread.begin(desk.contract_file, set={"tenant": "north"}, credentials=credentials)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_command_takes_them_from_a_file(desk, encoding):
    desk.write("keys", f"# North\r\nexport CRM_TOKEN = '{TOKENS['north']}'\r\n", encoding)
    assert desk.command("begin", "contract.yaml", "--set", "tenant=north", "--credentials", "keys").code == 0
    assert desk.command("verify", "--credentials", "keys").code == 10
    assert desk.command("verify").code == 11


def test_diff_and_audit_take_them_too(desk):
    desk.write("keys", f"CRM_TOKEN={TOKENS['north']}\n")
    run = reread.begin(
        desk.contract_file, set={"tenant": "north"}, credentials={"CRM_TOKEN": TOKENS["north"]}
    )
    assert run.repair()
    assert [desk.command("diff", *given).code for given in ([], ["--credentials", "keys"])] == [11, 0]
    assert run.close()
    assert [desk.command("audit", *given).code for given in ([], ["--credentials", "keys"])] == [11, 0]


@pytest.mark.parametrize("content", [b"A=1\ntok-north-81731\n", b"A=1\nB='tok-north\n", b"A=tok-north\xe9\n"])
def test_a_faulty_file_is_refused_and_not_quoted(desk, content):
    desk.write("keys", content)
    ran = desk.command("begin", "contract.yaml", "--set", "tenant=north", "--credentials", "keys")
    assert (ran.code, "credentials" in ran.err, "tok-north" in ran.err) == (2, True, False)
