"""An Outlook folder, with the fields of `mail`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Generic, Literal, TypeVar

from msgspec import Meta, field

from reread.errors import ReadError, suggest
from reread.sources.accounts.api import Api, Object, place
from reread.sources.accounts.login import Token, Url
from reread.sources.accounts.mailbox import MailboxOptions, parse_message, read_mailbox
from reread.sources.base import Piece, Source
from reread.sources.http.client import Call
from reread.sources.mail.records import MESSAGES
from reread.sources.microsoft.login import GRAPH, Registration, check_login, signed_in
from reread.sources.options import Duration, Names, names
from reread.sources.request import Request
from reread.tables import Gap
from reread.values.dates import timestamp
from reread.values.types import fold

if TYPE_CHECKING:
    from reread.formats.message import Message

T = TypeVar("T")

SENT = "sentitems"
_WELL_KNOWN = (SENT, "inbox", "archive", "deleteditems", "drafts", "junkemail")
_FIELDS = "id,isDraft,parentFolderId,internetMessageId,receivedDateTime,from,sender,bccRecipients"


class OutlookOptions(MailboxOptions, kw_only=True, frozen=True):
    folder: Annotated[str, Meta(min_length=1, description="A well-known name, or a path of folders.")] = SENT
    sends_as: Annotated[Names, Meta(description="Other addresses that the mailbox sends from.")] = []  # noqa: RUF012
    token: Token | None = None
    app: Registration = None
    url: Url = GRAPH
    timeout: Duration | None = None
    # The copy in Sent Items comes only once the mail has left, and a sender may ask for none.
    consistency: Literal["strong", "eventual"] = "eventual"
    settle: Duration = "1m"

    def __post_init__(self) -> None:
        super().__post_init__()
        check_login(self)


class Address(Object, frozen=True):
    address: str | None = None


class Person(Object, frozen=True):
    email_address: Address = Address()

    @property
    def address(self) -> str:
        return "".join(fold(self.email_address.address or "").split())


class Entry(Object, frozen=True):
    id: str
    parent_folder_id: str
    is_draft: bool | None = None
    internet_message_id: str | None = None
    received_date_time: str | None = None
    author: Person | None = field(default=None, name="from")
    sender: Person | None = None
    bcc_recipients: tuple[Person, ...] = ()

    @property
    def senders(self) -> set[str]:
        return {each.address for each in (self.author, self.sender) if each}


class Folder(Object, frozen=True):
    id: str
    display_name: str = ""


class Page(Object, Generic[T], frozen=True):
    value: list[T]
    next_link: str | None = field(default=None, name="@odata.nextLink")


class Outlook(Source[OutlookOptions]):
    options_type = OutlookOptions
    irreversible = True

    def address(self, request: Request) -> str:
        options = self.options
        what = fold(request.fill(f"{options.mailbox} {options.folder}"))
        return f"{place(options.url, request)} {what} {options.lookback}"

    def read(self, request: Request) -> Iterator[Piece]:
        yield MESSAGES
        options = self.options
        # Without this header, a message gets a new id whenever it moves.
        with signed_in(options, request, "Mail.Read", {"Prefer": 'IdType="ImmutableId"'}) as api:
            box = _Mailbox(api, request.fill(options.mailbox).strip(), options.since(request).timestamp())
            sent = box.well_known(SENT)  # this also shows that the mailbox can be read
            folder = box.folder(request.fill(options.folder))
            if folder != sent:
                drafts = folder == box.well_known("drafts")
                yield from read_mailbox(lambda: box.filed(folder, drafts), box.download, request)
                return
            # The Outbox comes first: mail that leaves it meanwhile is then in Sent Items.
            if not request.baseline and box.entries("outbox", by="lastModifiedDateTime"):
                yield Gap("mail is waiting in the Outbox", transient=True)
            own = {fold(request.fill(each)) for each in (options.mailbox, *names(options.sends_as))}
            unsent = set(map(box.well_known, ("inbox", "junkemail", "outbox")))
            yield from read_mailbox(lambda: box.sent(sent, own, unsent), box.download, request)


class _Mailbox:
    def __init__(self, api: Api, address: str, since: float) -> None:
        self._api, self._since = api, timestamp(since)
        self._user, self._what = ("v1.0", "users", address), f"the mailbox {address}"

    def well_known(self, name: str) -> str:
        return self._api.get(self._api.call(*self._user, "mailFolders", name), self._what, Folder).id

    def folder(self, path: str) -> str:
        if (plain := fold(path).replace(" ", "")) in _WELL_KNOWN:
            return self.well_known(plain)
        below: tuple[str, ...] = ("mailFolders",)
        for name in path.strip("/").split("/"):
            folders = self._all(self._api.call(*self._user, *below, params={"$top": 250}), Page[Folder])
            found = next((each.id for each in folders if fold(each.display_name) == fold(name)), None)
            if found is None:
                near = suggest(name, (each.display_name for each in folders)).removesuffix(".")
                raise ReadError(f"{self._what} has no folder {path!r}. {near}")
            below = ("mailFolders", found, "childFolders")
        return below[1]

    def entries(self, folder: str | None, by: str = "receivedDateTime") -> list[Entry]:
        """The recent messages of a folder, or of all. `$search` would stop at 1,000 and not say so."""
        params = {"$filter": f"{by} ge {self._since}", "$select": _FIELDS, "$top": 250}
        inside = ("mailFolders", folder) if folder else ()
        return self._all(self._api.call(*self._user, *inside, "messages", params=params), Page[Entry])

    def filed(self, folder: str, drafts: bool) -> dict[str, Entry]:
        return {each.id: each for each in self.entries(folder) if drafts or not each.is_draft}

    def sent(self, folder: str, own: set[str], unsent: set[str]) -> dict[str, Entry]:
        """Sent Items, and the mailbox's own mail that was moved or deleted from there."""
        everything = [*self.entries(None), *self.entries("recoverableitemsdeletions")]
        mail = [each for each in everything if not each.is_draft and each.parent_folder_id not in unsent]
        found = {each.id: each for each in mail if each.parent_folder_id == folder}
        senders = {address for each in found.values() for address in each.senders}
        if senders and not senders & own:
            raise ReadError(
                f"{self._what} sends as {min(senders)}, so its deleted mail would not be known as its own. "
                "Add that address to `sends_as`"
            )
        # Mail to oneself has a second copy, which arrives after the first was filed.
        known = {each.internet_message_id for each in found.values()}
        for each in sorted(mail, key=lambda each: (each.received_date_time or "", each.id)):
            if each.senders & own and not (each.internet_message_id and each.internet_message_id in known):
                found[each.id] = each
                known.add(each.internet_message_id)
        return found

    def download(self, key: str, entry: Entry) -> "Message":
        call = self._api.call(*self._user, "messages", key, tail="/$value")
        data = self._api.fetch(call, f"the message {key}").body
        message = parse_message(key, data)
        # The MIME form need not name the blind copies.
        if entry.bcc_recipients and not any(name == "bcc" for name, _ in message.all_headers):
            header = f"Bcc: {', '.join(each.address for each in entry.bcc_recipients)}\r\n"
            return parse_message(key, header.encode() + data)
        return message

    def _all(self, call: Call, shape: type[Page[T]]) -> list[T]:
        pages = self._api.pages(call, self._what, shape, _next_page)
        return [each for page in pages for each in page.value]


def _next_page(call: Call, page: Page[T]) -> Call | None:
    return call.follow(page.next_link) if page.next_link else None
