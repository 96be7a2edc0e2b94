"""Write the manual's reference tables from the tables in the source: `python tools/reference_tables.py`.

Each table stands in its page between `<!-- generated: NAME -->` and `<!-- end -->`. A test fails when
a page no longer agrees with the source.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from reread.contract.operators import OPERATORS
from reread.formats.registry import FORMATS
from reread.model.findings import KINDS
from reread.model.limits import DEFAULT_LIMITS, MIB, NESTING, NUMBER_DIGITS, Limits

REFERENCE = Path(__file__).parent.parent / "docs" / "reference"
GENERATED = re.compile(r"(<!-- generated: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)

# What each limit applies to, in the manual's words and under the manual's headings.
LIMITS = {
    "Contracts and queries": {
        Limits.contract_bytes: "A contract, with its YAML aliases expanded",
        Limits.contract_nodes: "Its keys and values",
        Limits.script_bytes: "The part of a script that is searched for the code that it loads",
        Limits.comparisons: "The tries of an effect's items on records, where no equality tells them apart",
        Limits.regex_seconds: "One `regex` on one value",
        Limits.hinted_rows: "The records of a table in which a finding may be called a likely side effect",
        Limits.sql_seconds: "One query",
        Limits.sql_memory_bytes: "The memory for a query or a Parquet file",
        Limits.sql_spill_bytes: "What a query writes to the temporary folder",
        Limits.sql_result_rows: "The rows that a query returns",
        Limits.sql_result_bytes: "Their size",
    },
    "Files": {
        Limits.cell_bytes: "One cell",
        Limits.line_bytes: "One row",
        Limits.columns: "The columns of one file",
        Limits.json_bytes: "One JSON document; use JSON Lines for more",
        Limits.json_containers: "Its objects and lists",
        Limits.file_text_bytes: "A file whose `text` or `json` is checked",
        Limits.folder_held_bytes: "A folder's records, to follow a file that moves during the read",
        Limits.archive_bytes: "An archive whose `members` are checked, a document whose `text` is, or a "
        "delivered file that is tried",
        Limits.archive_unpacked_bytes: "An archive, unpacked",
        Limits.archive_ratio: "How many times its size an archive may unpack to, past 64 MiB",
        Limits.archive_members: "Members of an archive",
        Limits.archive_depth: "Levels of archives inside one another",
        Limits.archive_seconds: "Reading one archive",
        Limits.message_bytes: "One mail",
        Limits.calendar_bytes: "One `.ics` file",
        Limits.calendar_lines: "Its lines",
        Limits.calendar_occurrences: "Occurrences of series that one `no_overlap` check writes out",
        Limits.git_listed_commits: "Commits from before the run that a `git` source lists",
        Limits.pdf_seconds: "Extracting the text of one PDF",
        Limits.pdf_memory_bytes: "The memory for that, on Linux",
        Limits.workbook_unpacked_bytes: "A workbook, unpacked",
        Limits.workbook_ratio: "The compression ratio of its parts over 16 MiB",
        Limits.formatted_cells: "The formatted cells of one tab",
        Limits.workbook_seconds: "Reading an `.xls`, `.xlsb` or `.ods` file",
        Limits.workbook_memory_bytes: "The memory for that; the file itself may be an eighth of it",
        Limits.calculation_seconds: "Calculating a workbook's formulas",
        Limits.formula_seconds: "Calculating one formula, with all its copies",
        Limits.calculation_memory_bytes: "The memory for calculating, on Linux",
        Limits.workbook_elements: "The XML elements of one chart or drawing, or of a tab less its cells",
        Limits.workbook_array_cells: "The cells that array formulas cover in one tab",
    },
    "Documents and decks": {
        Limits.document_unpacked_bytes: "A `.docx`, `.pptx` or `.odt` file, unpacked",
        Limits.document_parts: "Its parts",
        Limits.document_xml_bytes: "The XML in it",
        Limits.document_tags: "The tags and attributes of that XML",
        Limits.document_blocks: "The records of one document",
    },
    "Services and databases": {
        Limits.read_seconds: "A whole read, unless you give `timeout`",
        Limits.request_seconds: "One reply, unless you give `timeout`",
        Limits.reply_bytes: "One reply, or the output of a job's command",
        Limits.pages: "The pages of one listing",
        Limits.commented_records: "Records of a hosted service whose comments take a request each",
        Limits.empty_pages: "Empty pages in a row",
        Limits.sub_requests: "The parents of one `each`, or the inner pages of one GraphQL query",
        Limits.redirects: "The redirects of one request",
        Limits.retries: "The retries of a request, or of a locked SQLite file",
        Limits.retry_after_seconds: "Each wait for a service that is throttling",
        Limits.imap_seconds: "Each wait for an IMAP server",
        Limits.command_output_bytes: "The output of a `command` source",
        Limits.linger_seconds: "The wait for its children to close that output",
        Limits.busy_seconds: "Each wait for a locked SQLite file",
        Limits.server_wait_seconds: "The wait for a locked table or a lagging replica",
        Limits.spelled_blob_bytes: "A blob that is read in full and not as a hash",
        Limits.keys_outside_scope: "The rows outside a `scope` that are found by one search",
        Limits.newest_keys: "The highest keys of a table that are remembered under `about`",
    },
    "Agents": {
        Limits.agent_output_bytes: "One line or message of an agent; a longer one is left out",
        Limits.agent_notes: "The errors, or other notes of one kind, kept from one start",
        Limits.leftover_grace_seconds: "The wait for processes that an agent left running",
        Limits.hook_seconds: "One answer of a hook, unless you give `--timeout`",
        Limits.hook_event_bytes: "The event that a hook reads",
        Limits.mcp_reply_bytes: "One MCP reply",
        Limits.mcp_wait_seconds: "An MCP call's wait for slow systems",
        Limits.mcp_call_seconds: "A whole MCP call",
    },
    "Turns": {
        Limits.workspace_files: "The files and folders in a workspace",
        Limits.workspace_bytes: "All the files in a workspace",
        Limits.file_rest_seconds: "A file that changed this lately is read again at the next prompt",
        Limits.turn_source_seconds: "The wait at a prompt or a stop for a source that is not on this machine",
        Limits.turn_under_way_seconds: "How long a turn with no stop counts as under way",
        Limits.old_turns: "The turns that are kept, besides each conversation's latest",
        Limits.old_turn_bytes: "The earlier versions of files that are kept for them",
        Limits.old_turn_seconds: "How long they are kept",
        Limits.idle_conversation_seconds: "How long a conversation's latest turn is kept",
    },
    "The store": {
        Limits.lock_seconds: "The wait for another command on the same run, before exit code 13",
        Limits.store_busy_seconds: "The wait for another writer, or for one statement",
        Limits.store_reconnect_seconds: "The wait for a shared store that went away",
        Limits.send_start_seconds: "The pause after which a worker no longer sends",
        Limits.relay_message_bytes: "One message from an agent to a shared store",
        Limits.draft_seconds: "How long a half-written snapshot is kept",
        Limits.shared_grace_seconds: "How long `prune` spares a shared snapshot after its last use",
        Limits.cache_seconds: "How long an idle local copy of a snapshot in S3 is kept",
    },
    "Writing a contract": {
        Limits.view_bytes: "A file or mailbox in a workspace that is read by its content",
        Limits.late_views: "The changed files in a workspace that one reread reads by their content",
        Limits.late_view_seconds: "The time after which it judges the rest by their bytes",
        Limits.describe_bytes: "The text of `describe`",
        Limits.describe_seconds: "The time after which `describe` opens no more files",
        Limits.guessed_sources: "The files of one type in a folder that `init` reads as tables",
        Limits.sample_records: "The records from which types are guessed; with more, `test` tries one item",
        Limits.tested_items: "The items of each effect that `test` tries",
        Limits.planted_faults: "The faults of one `test`",
        Limits.draft_rows: "The rows of a table from which `draft` explains values",
    },
}
# These only tune how the work is done. They refuse nothing, so the table leaves them out.
TUNING = (
    Limits.batch_records,
    Limits.block_bytes,
    Limits.spool_bytes,
    Limits.decoded_records,
    Limits.change_pause_seconds,
    Limits.fingerprint_blocks,
    Limits.imap_search_messages,
    Limits.imap_fetch_messages,
    Limits.shifted_items,
    Limits.files_per_worker,
    Limits.listed_slipped_items,
    Limits.direct_load_records,
    Limits.hook_grace_seconds,
    Limits.hook_copy_seconds,
    Limits.formula_links,
    Limits.opened_formats,
    Limits.second_look_seconds,
    Limits.tidy_bytes,
    Limits.prefilter_records,
    Limits.prefilter_line_bytes,
    Limits.held_records,
    Limits.slice_records,
    Limits.prehashed_rows,
    Limits.crowd,
    Limits.listed_rivals,
    Limits.prefilter_memory_bytes,
)


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [f"| {' | '.join(row)} |\n" for row in (header, *rows)]
    lines.insert(1, f"|{'---|' * len(header)}\n")
    return "".join(lines)


def sentence(text: str) -> str:
    return text.removesuffix(".") + "."


def code_list(names: Iterable[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def operators() -> str:
    rows = [(f"`{row.name}`", sentence(row.sentence), f"`{row.example}`") for row in OPERATORS.values()]
    return table(("Operator", "When it holds", "Example"), rows)


def formats() -> str:
    rows = [
        (
            f"{row.title} ({code_list(row.suffixes)})",
            sentence(row.description),
            f"`{row.source_type}`",
            code_list([f"format: {row.name}", *row.options]) if row.table_reader else "None",
        )
        for row in FORMATS
    ]
    return table(("Format", "What is read", "Source", "Options as an input"), rows)


def findings() -> str:
    rows = [(f"`{name}`", sentence(kind.meaning)) for name, kind in KINDS.items()]
    return table(("Kind", "Meaning"), rows)


def limit_with_unit(name: str) -> str:
    """Give a limit's default value. The end of its name says what it counts."""
    value = getattr(DEFAULT_LIMITS, name)
    if name.endswith("_seconds"):
        return f"{value / 3600:g} h" if value >= 3600 else f"{value:g} s"
    if name.endswith("_bytes"):
        return f"{value // MIB:,} MiB" if value % MIB == 0 else f"{value:,} bytes"
    return f"{value:,}"


def limits() -> str:
    described = [field for group in LIMITS.values() for field in group]
    forgotten = set(Limits.__struct_fields__) - {field.__name__ for field in (*described, *TUNING)}
    if forgotten:
        raise SystemExit(f"Add {', '.join(sorted(forgotten))} to LIMITS or TUNING in {__file__}.")
    sections = [
        f"A contract, a JSON value, a workbook's XML or a mail can be nested {NESTING} deep. "
        f"A number can have {NUMBER_DIGITS:,} digits,\nand a longer one stays text.\n"
    ]
    for heading, group in LIMITS.items():
        rows = [(subject, limit_with_unit(field.__name__)) for field, subject in group.items()]
        sections.append(f"## {heading}\n\n{table(('What', 'Limit'), rows)}")
    return "\n".join(sections)


TABLES: dict[str, Callable[[], str]] = {
    "operators": operators,
    "formats": formats,
    "findings": findings,
    "limits": limits,
}


def refreshed(page_text: str) -> str:
    """Return a page with each of its generated tables written again."""
    return GENERATED.sub(lambda found: f"{found[1]}\n{TABLES[found[2]]()}\n{found[3]}", page_text)


def main() -> None:
    for page in sorted(REFERENCE.glob("*.md")):
        text = page.read_text(encoding="utf-8")
        if (new_text := refreshed(text)) != text:
            page.write_text(new_text, encoding="utf-8")
            print(f"Updated {page.name}")


if __name__ == "__main__":
    main()
