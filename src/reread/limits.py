"""Every limit on size, nesting and time. Read them as `limits.NAME`, so that tests can lower one."""

MIB = 2**20

CONTRACT_BYTES = 8 * MIB
CONTRACT_NODES = 1_000_000  # after YAML aliases are expanded
NESTING = 64  # of a contract, a JSON value or a MIME message

BATCH_RECORDS = 5_000
CELL_BYTES = 16 * MIB  # one field of a text file or workbook
LINE_BYTES = 64 * MIB  # one row of a text file
COLUMNS = 16_384
JSON_BYTES = 128 * MIB  # one JSON document; JSON Lines has no limit
JSON_CONTAINERS = 4_000_000  # objects and lists in one document: `{}` takes 30 times its size in memory
NUMBER_DIGITS = 1_000  # counting those that an exponent stands for
FILE_TEXT_BYTES = 32 * MIB  # a file whose `text` or `json` the contract names
MESSAGE_BYTES = 128 * MIB
PDF_SECONDS = 30.0
PDF_MEMORY_BYTES = 1024 * MIB

WORKBOOK_UNPACKED_BYTES = 2048 * MIB
WORKBOOK_ARRAY_CELLS = 2**20  # in one tab: a whole column
WORKBOOK_RATIO = 200  # unpacked to packed, for parts over 16 MiB

REPLY_BYTES = 64 * MIB
PAGES = 5_000
EMPTY_PAGES = 1_000  # in a row
REDIRECTS = 5
RETRIES = 3
RETRY_AFTER_SECONDS = 30.0
REQUEST_SECONDS = 15.0  # one whole reply, however it drips, unless a `timeout` is given
READ_SECONDS = 600.0  # default `timeout` of an http or command source
IMAP_SECONDS = 60.0  # of silence: a search of a large folder is slow
COMMAND_OUTPUT_BYTES = 1024 * MIB

AGENT_OUTPUT_BYTES = 16 * MIB  # one line or message of an agent's output
AGENT_NOTES = 100  # of each kind, taken from one start of an agent

KEYS_OUTSIDE_SCOPE = 50_000
BUSY_SECONDS = 0.5  # each wait for the lock of a source's SQLite file
SERVER_WAIT_SECONDS = 5.0  # for a locked table, or for a replica to apply what it has received
SPELLED_BLOB_BYTES = 1024  # a longer one is known by its hash

REGEX_SECONDS = 1.0
TIDY_BYTES = 2 * MIB  # from this size a tidy CSV file is stored as it is
NARROWED_RECORDS = 15_000  # from this many, DuckDB pays for its start
NARROWED_LINE_BYTES = 2 * MIB
HELD_RECORDS = 100_000  # of what is left to judge: more are taken a slice at a time
SLICE_RECORDS = 10_000
BOILED_ROWS = 300_000
CROWD = 1_000  # items with one `match`
NARROWING_MEMORY_BYTES = 700 * MIB
SQL_SECONDS = 300.0
SQL_MEMORY_BYTES = 1024 * MIB
SQL_SPILL_BYTES = 16_384 * MIB
SQL_RESULT_ROWS = 20_000_000
SQL_RESULT_BYTES = 512 * MIB

STORE_BUSY_SECONDS = 30.0
STORE_RECONNECT_SECONDS = 60.0
SEND_START_SECONDS = 10.0  # from an intent in a shared store to its send
DRAFT_SECONDS = 86_400.0  # a half-written snapshot that is idle for longer has lost its writer
SHARED_GRACE_SECONDS = 86_400.0  # between writing a shared snapshot and the event that names it
CACHE_SECONDS = 3_600.0  # a local copy of a snapshot in S3 that is idle for longer is removed
LOCK_SECONDS = 60.0

GUESSED_SOURCES = 20  # files of one type in a folder that `init` and `watch` read as tables
SAMPLE_RECORDS = 20_000  # of each table, from which keys and types are guessed
TESTED_ITEMS = 3  # of each effect, in which `test` plants faults
PLANTED_FAULTS = 500
DRAFT_ROWS = 100_000  # of a table that `draft` tries as an explanation

HOOK_SECONDS = 60.0  # default `--timeout` of `reread hook`
HOOK_EVENT_BYTES = 64 * MIB

MCP_REPLY_BYTES = 20_000  # Claude Code takes 25,000 tokens
MCP_WAIT_SECONDS = 40.0  # for windows and jobs
MCP_CALL_SECONDS = 55.0  # many hosts give a tool a minute
