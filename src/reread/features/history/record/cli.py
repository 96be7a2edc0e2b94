"""The command `record`."""

from pathlib import Path

import click

from reread.console import options
from reread.console.options import usage_error
from reread.console.output import language, print_lines, print_pieces, writing
from reread.console.save_file import check_free, save
from reread.model.phrases import say

_BY_SUFFIX = {".html": "html", ".htm": "html", ".json": "json", ".xml": "junit"}


@click.command(epilog="Example: reread record op-42 --output record.html")
@options.operation
@click.option(
    "--format",
    "format_",
    type=click.Choice(["md", "html", "json", "junit"]),
    help="By default what the name of --output says, or else md.",
)
@click.option(
    "--output",
    metavar="FILE",
    type=click.Path(path_type=Path, allow_dash=True),
    help="The file to write, or - for standard output.",
)
@click.option("--force", is_flag=True, help="Replace the file of --output if it is there.")
@options.json_flag
def record(operation_id: str, format_: str | None, output: Path | None, force: bool, as_json: bool) -> int:
    """Give the acceptance record, to hand to someone else.

    It comes from the store, and reads no system. It exits 0 whatever the state.
    """
    from reread.features.history.record.build import build
    from reread.features.history.record.formats import record_pieces
    from reread.features.history.record.from_store import stored_run
    from reread.render.lines import Line

    if as_json and format_ not in (None, "json"):
        raise usage_error(say("give --json or --format, not both."))
    output = None if output == Path("-") else output
    if output is not None:
        check_free(output, force)
        format_ = format_ or _BY_SUFFIX.get(output.suffix.lower())
    chosen = "json" if as_json else format_ or "md"
    with options.opened(operation_id) as session:
        stored = stored_run(session)
    with writing():
        made = build(stored)
        if output is not None:
            save(output, record_pieces(made, chosen, language(), stored.workbooks), force)
    if output is None or as_json:
        with writing():
            pieces = record_pieces(made, chosen, language(), stored.workbooks)
        print_pieces(pieces)
    damaged = made.acceptance_state.damaged
    print_lines([Line(why.phrase, "error: ", "unexpected") for why in damaged], to_stderr=True)
    return 2 if damaged else 0
