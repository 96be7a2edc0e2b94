"""A real Dovecot on loopback, and an SMTP server that files a copy of each message in the sender's Sent."""

import contextlib
import os
import shutil
import smtplib
import socket
import subprocess
from email.message import EmailMessage
from email.utils import formatdate, make_msgid

import pytest
from support.local_servers import free_port, scratch_folder, serving, unprivileged

PASSWORD = 'p\u00e4ss "w0rd"'
TOKEN = "dummy-oauth-token-1"
CONFIG = """
base_dir = {folder}/run
state_dir = {folder}/state
log_path = /dev/stderr
listen = 127.0.0.1
protocols = imap
default_internal_user = {user}
default_internal_group = {group}
default_login_user = {user}
first_valid_uid = 1
mail_location = maildir:~/Maildir
mail_fsync = never
mail_max_userip_connections = 100
auth_mechanisms = plain xoauth2
auth_failure_delay = 0
ssl_cert = <{folder}/cert.pem
ssl_key = <{folder}/key.pem
passdb {{
  driver = passwd-file
  mechanisms = xoauth2
  args = {folder}/tokens
}}
passdb {{
  driver = passwd-file
  mechanisms = plain
  args = {folder}/passwords
}}
userdb {{
  driver = static
  args = uid={user} gid={group} home={folder}/mail/%u
}}
service anvil {{
  chroot =
  unix_listener anvil-auth-penalty {{
    mode = 0
  }}
}}
service imap-login {{
  chroot =
  inet_listener imap {{
    port = {port}
  }}
  inet_listener imaps {{
    port = {tls_port}
  }}
}}
"""
_ACCOUNTS = [f"clerk{number}" for number in range(200)]


def message(subject, body="See the ledger.", to="finance@example.com", attach=None):
    made = EmailMessage()
    made["From"], made["To"], made["Subject"] = "Clerk <clerk@example.com>", to, subject
    made["Date"], made["Message-ID"] = formatdate(), make_msgid(domain="example.com")
    made.set_content(body)
    for name, data in (attach or {}).items():
        made.add_attachment(data, maintype="application", subtype="octet-stream", filename=name)
    return made


class Account:
    def __init__(self, server, user):
        self.server, self.user = server, user
        self.maildir = server.folder / "mail" / user / "Maildir"

    @contextlib.contextmanager
    def client(self, folder=None):
        from imapclient import IMAPClient

        with IMAPClient("127.0.0.1", self.server.port, ssl=False) as client:
            client.plain_login(self.user, PASSWORD)
            if folder:
                client.select_folder(folder)
            yield client

    def add(self, *messages, folder="Sent", **more):
        with self.client() as client:
            for each in messages:
                client.append(folder, bytes(each), **more)

    def send(self, mail):
        with smtplib.SMTP("127.0.0.1", self.server.smtp_port, local_hostname="localhost") as smtp:
            smtp.send_message(mail, from_addr=f"{self.user}@example.com")

    def source(self, port=None, **more):
        """With a port, in plain text, so that a relay can follow it."""
        secure = {"url": f"imaps://127.0.0.1:{self.server.tls_port}/Sent", "ca_file": self.server.ca_file}
        where = {"url": f"imap://127.0.0.1:{port}/Sent", "without_tls": True} if port else secure
        login = {"user": self.user, "password": "${IMAP_PASSWORD}"}
        options = {"type": "mail", "consistency": "strong", **where, **login, **more}
        return {name: value for name, value in options.items() if value is not None}


class Server:
    def __init__(self, folder):
        self.folder, self.ca_file = folder, str(folder / "cert.pem")
        self.port, self.tls_port, self.smtp_port = free_port(), free_port(), free_port()
        self._users = iter(_ACCOUNTS)

    def account(self):
        """A new account with an empty Sent."""
        account = Account(self, next(self._users))
        with account.client() as client:
            client.create_folder("Sent")
        return account

    def greets(self):
        with socket.create_connection(("127.0.0.1", self.port), 10) as connection:
            return connection.recv(4) == b"* OK"

    async def handle_DATA(self, _server, _session, envelope):
        Account(self, envelope.mail_from.partition("@")[0]).add(envelope.content)
        return "250 OK"


@contextlib.contextmanager
def running():
    pytest.importorskip("imapclient", reason="the extra `imap` is not installed")
    smtp = pytest.importorskip("aiosmtpd.controller")
    program = shutil.which("dovecot") or shutil.which("dovecot", path="/usr/sbin")
    if not (program and shutil.which("openssl")):
        pytest.skip("Dovecot (dovecot-imapd) or openssl is not installed")
    with scratch_folder() as folder:
        server = Server(folder)
        rights = _configure(server)
        with serving([program, "-F", "-c", folder / "dovecot.conf"], folder, server.greets, **rights):
            sender = smtp.Controller(
                server, "127.0.0.1", server.smtp_port, server_hostname="localhost", ready_timeout=60
            )
            sender.start()
            try:
                yield server
            finally:
                sender.stop()


def _configure(server):
    import grp
    import pwd

    folder, root = server.folder, bool(unprivileged())
    user = pwd.getpwnam("nobody") if root else pwd.getpwuid(os.geteuid())
    make = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    names = "-addext subjectAltName=IP:127.0.0.1 -out cert.pem -keyout key.pem"
    subprocess.run(f"{make} {names}".split(), check=True, capture_output=True, cwd=folder, **unprivileged())
    for name, secret in (("passwords", PASSWORD), ("tokens", TOKEN)):
        (folder / name).write_text("".join(f"{each}:{{PLAIN}}{secret}\n" for each in _ACCOUNTS), "utf-8")
    group = grp.getgrgid(user.pw_gid).gr_name
    (folder / "dovecot.conf").write_text(CONFIG.format(user=user.pw_name, group=group, **vars(server)))
    return {"group": user.pw_gid, "extra_groups": []} if root else {}
