"""Every limit on size, nesting and time."""

from msgspec import Struct

MIB = 2**20

# These two bound what a value can be, so they are the same everywhere.
NESTING = 64  # of a contract, a JSON value or a MIME message
NUMBER_DIGITS = 1_000  # counting those that an exponent stands for


class Limits(Struct, frozen=True, kw_only=True):
    """A run's `Context` holds these, and hands them to its store, its sources and the judge."""

    contract_bytes: int = 8 * MIB
    contract_nodes: int = 1_000_000  # after YAML aliases are expanded

    batch_records: int = 5_000
    block_bytes: int = 2**18  # of a file, read at once: they stay in the processor's cache
    spool_bytes: int = 4 * MIB  # of a snapshot or a query's result: more go to a file as they come
    decoded_records: int = 20_000  # of a stored table: so many are cheaper to hold than to decode again
    change_pause_seconds: float = 0.3  # the longest, before what keeps changing is read again
    # A folder's records wait until the second listing, so that a file moved meanwhile is seen once, where it
    # now is. Past this much memory they are passed on, and a move is a gap.
    folder_held_bytes: int = 128 * MIB
    files_per_worker: int = 3_000  # from this many, a process that hashes them pays for its start
    cell_bytes: int = 16 * MIB  # one field of a text file or workbook
    line_bytes: int = 64 * MIB  # one row of a text file
    columns: int = 16_384
    json_bytes: int = 128 * MIB  # one JSON document; JSON Lines has no limit
    json_containers: int = 4_000_000  # objects and lists in one document, each far larger in memory
    file_text_bytes: int = 32 * MIB  # a file whose `text` or `json` the contract names
    message_bytes: int = 128 * MIB
    calendar_bytes: int = 64 * MIB  # one .ics file
    calendar_lines: int = 1_000_000
    calendar_occurrences: int = 1_000_000  # of all series, in one `no_overlap` check
    git_listed_commits: int = 1_000  # of those that are older than the run
    pdf_seconds: float = 30.0
    pdf_memory_bytes: int = 1024 * MIB

    workbook_unpacked_bytes: int = 2048 * MIB
    calculation_seconds: float = 120.0  # for all the formulas of a workbook
    formula_seconds: float = 30.0  # for one formula with all its copies
    calculation_memory_bytes: int = 2048 * MIB
    formula_links: int = 10_000_000  # from cells to the formulas that read them; more are not told apart
    fingerprint_blocks: int = 10_000  # in which a workbook's edits are told apart: about 100 kB
    workbook_array_cells: int = 2**20  # in one tab: a whole column
    workbook_elements: int = 1_000_000  # of one chart or drawing, or of one tab apart from its cells
    formatted_cells: int = 50_000_000  # in one tab, where neighbouring columns that are alike count once
    opened_formats: int = 20_000  # of a tab's cells whose formats changed: more are judged by their ranges
    workbook_ratio: int = 200  # unpacked to packed, for parts over 16 MiB
    workbook_seconds: float = 120.0  # to read an .xls, .xlsb or .ods file
    workbook_memory_bytes: int = 2048 * MIB  # for the same; the file itself may be an eighth of this

    archive_bytes: int = 256 * MIB  # an archive or a document whose content is read, as it is packed
    archive_unpacked_bytes: int = 4096 * MIB
    archive_ratio: int = 200  # unpacked to packed, past 64 MiB
    archive_members: int = 100_000
    archive_depth: int = 3  # archives inside archives, counting the outermost
    archive_seconds: float = 120.0

    document_unpacked_bytes: int = 1024 * MIB  # a docx, pptx or odt file, with its pictures
    document_parts: int = 50_000
    document_xml_bytes: int = 128 * MIB
    document_tags: int = 5_000_000  # XML tags and attributes, each far larger in memory
    document_blocks: int = 500_000

    reply_bytes: int = 64 * MIB
    pages: int = 5_000
    empty_pages: int = 1_000  # in a row
    commented_records: int = 1_000  # whose comments take a request each, in one read
    sub_requests: int = 10_000  # the parents of one `each`, or the inner pages of one GraphQL query
    redirects: int = 5
    retries: int = 3
    retry_after_seconds: float = 30.0
    request_seconds: float = 15.0  # one whole reply, however it drips, unless a `timeout` is given
    read_seconds: float = 600.0  # default `timeout` of an http or command source
    imap_seconds: float = 60.0  # of silence: a search of a large folder is slow
    imap_search_messages: int = 20_000  # The reply is one line, whose length imaplib limits.
    imap_fetch_messages: int = 500
    command_output_bytes: int = 1024 * MIB
    linger_seconds: float = 1.0  # for a command's children to close its output after it ends

    agent_output_bytes: int = 16 * MIB  # one line or message of an agent's output
    agent_notes: int = 100  # of each kind, taken from one start of an agent

    keys_outside_scope: int = 50_000
    newest_keys: int = 1_000
    busy_seconds: float = 0.5  # each wait for the lock of a source's SQLite file
    server_wait_seconds: float = 5.0  # for a locked table, or for a replica to apply what it has received
    spelled_blob_bytes: int = 1024  # a longer one is known by its hash

    regex_seconds: float = 1.0
    tidy_bytes: int = 2 * MIB  # from this size a tidy CSV file is stored as it is
    prefilter_records: int = 15_000  # from this many, DuckDB pays for its start
    prefilter_line_bytes: int = 2 * MIB
    held_records: int = 100_000  # of what is left to judge: more are taken a slice at a time
    slice_records: int = 10_000
    prehashed_rows: int = 300_000
    crowd: int = 1_000  # items with one `match`
    listed_rivals: int = 30  # items that differ only in a bound: more are paired in the order of their values
    comparisons: int = 25_000_000  # of an effect's items with records, where no index can tell them apart
    prefilter_memory_bytes: int = 700 * MIB
    shifted_items: int = 3  # from this many, a column has slipped: two may fit their neighbours by chance
    listed_slipped_items: int = 1_000  # whose records and values the one finding holds
    direct_load_records: int = 1_000  # Python loads fewer in the time that DuckDB takes to plan.
    sql_seconds: float = 300.0
    sql_memory_bytes: int = 1024 * MIB
    sql_spill_bytes: int = 16_384 * MIB
    sql_result_rows: int = 20_000_000
    sql_result_bytes: int = 512 * MIB

    store_busy_seconds: float = 30.0
    store_reconnect_seconds: float = 60.0
    send_start_seconds: float = 10.0  # from an intent in a shared store to its send
    draft_seconds: float = 86_400.0  # a half-written snapshot that is idle for longer has lost its writer
    shared_grace_seconds: float = 86_400.0  # between writing a shared snapshot and the event that names it
    cache_seconds: float = 3_600.0  # a local copy of a snapshot in S3 that is idle for longer is removed
    lock_seconds: float = 60.0
    relay_message_bytes: int = 256 * MIB  # one call to a relayed store, or its answer

    leftover_grace_seconds: float = 30.0  # for processes that an agent left running to end by themselves
    second_look_seconds: float = 5.0
    script_bytes: int = 8 * MIB  # a script that is sealed with the contract

    guessed_sources: int = 20  # files of one type in a folder that `init` and `watch` read as tables
    sample_records: int = 20_000  # of each table, from which keys and types are guessed
    view_bytes: int = 256 * MIB  # a file or mailbox in a workspace that is read by its content
    late_views: int = 200  # changed files that one reread takes by their content: others count by their bytes
    late_view_seconds: float = 30.0  # after which it starts on no more of them
    describe_seconds: float = 15.0  # after which `describe` opens no more files
    describe_bytes: int = 12_000  # of its text
    tested_items: int = 3  # of each effect, in which `test` plants faults
    planted_faults: int = 500
    draft_rows: int = 100_000  # of a table that `draft` tries as an explanation

    hinted_rows: int = 10_000  # of a table whose findings may be called side effects

    workspace_files: int = 50_000
    workspace_bytes: int = 5_120 * MIB
    file_rest_seconds: float = 1.0  # from a file's last change until its times can prove it unchanged
    turn_source_seconds: float = 10.0
    turn_under_way_seconds: float = 3_600.0
    old_turns: int = 200
    old_turn_bytes: int = 2_048 * MIB
    old_turn_seconds: float = 14 * 86_400.0
    idle_conversation_seconds: float = 90 * 86_400.0

    hook_seconds: float = 60.0  # default `--timeout` of `reread hook`
    hook_grace_seconds: float = 3.0  # past that, for a read to stop the programs that it started
    hook_copy_seconds: float = 120.0  # within which each installed copy of the hook is given an event
    hook_event_bytes: int = 64 * MIB

    mcp_reply_bytes: int = 20_000  # Claude Code takes 25,000 tokens
    mcp_wait_seconds: float = 40.0  # for windows and jobs
    mcp_call_seconds: float = 55.0  # many hosts give a tool a minute


DEFAULT_LIMITS = Limits()
