"""The command `draft`."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from reread.console import options
from reread.console.output import document_language, print_json, print_lines, print_text
from reread.console.save_file import check_free, save
from reread.model.findings import EXIT_CODES
from reread.model.phrases import Phrase, say
from reread.render.lines import Line

if TYPE_CHECKING:
    from reread.features.authoring.draft.command import Drafted
    from reread.runs.session import Session


@click.command(epilog="Example: reread draft op-42 --input manifest.csv --output contract.yaml")
@options.operation
@click.option(
    "--input",
    "inputs",
    multiple=True,
    metavar="FILE",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="A table that the task was done from. Those beside the contract are tried anyway.",
)
@click.option(
    "--output",
    metavar="FILE",
    type=click.Path(allow_dash=True),
    callback=lambda _context, _option, name: None if name in (None, "-") else Path(name),
    help="The file to write, or - for standard output.",
)
@click.option("--force", is_flag=True, help="Replace the file of --output if it is there.")
@options.json_flag
def draft(
    operation_id: str, inputs: tuple[Path, ...], output: Path | None, force: bool, as_json: bool
) -> int:
    """Turn one supervised good run into a contract.

    OP is a `watch`, or a run whose contract names the sources. The draft enshrines whatever that run did,
    so review it. It exits 11 if the draft does not pass that very run.

    Of an approved proposal, it keeps the contract as it is, for next time.
    """
    from reread.features.authoring.draft import command
    from reread.store.events import Proposed

    if output is not None:
        check_free(output, force)
    with options.opened(operation_id) as session:
        if session.journal().last(Proposed) and not inputs:
            return _keep(session, output, force, as_json)
        drafted = command.draft(session, inputs, document_language(as_json))
    if output is not None:
        save(output, drafted.text, force)
    if as_json:
        about = {"operation_id": operation_id, "output": output and str(output), "contract": drafted.text}
        found = {"effects": drafted.effects, "listed": drafted.listed, "state": drafted.state}
        print_json({"format": 1, **about, **found, "problems": list(map(str, drafted.problems))})
    elif output is None:
        print_text(drafted.text)
    print_lines(_lines(drafted, operation_id, output), to_stderr=as_json or output is None)
    return 0 if drafted.state == "complete" else EXIT_CODES["unverified"]


def _keep(session: "Session", output: Path | None, force: bool, as_json: bool) -> int:
    from reread.features.authoring.draft.kept import keep

    kept = keep(session, output.parent if output else Path.cwd(), document_language(as_json))
    lines = list(map(_warning, kept.warnings))
    if output is not None:
        save(output, kept.text, force)
        said = say("Kept in {file}. Next time: `reread run {file} -- AGENT...`", file=output)
        lines.insert(0, Line(said))
    session.context.progress.pause()
    if as_json:
        about = {
            "operation_id": session.operation_id,
            "output": output and str(output),
            "contract": kept.text,
        }
        found = {"effects": kept.effects, "listed": [*kept.fixed], "state": kept.state}
        print_json({"format": 1, **about, **found, "problems": list(map(str, kept.warnings))})
    elif output is None:
        print_text(kept.text)
    print_lines(lines, to_stderr=as_json or output is None)
    return 0 if kept.state == "complete" else EXIT_CODES["unverified"]


def _lines(drafted: "Drafted", operation_id: str, output: Path | None) -> Iterator[Line]:
    effects = ", ".join(drafted.effects)
    if output:
        yield Line(say("Drafted {effects} in {file}.", effects=effects, file=output))
    else:
        yield Line(say("Drafted {effects}.", effects=effects))
    if drafted.state == "complete":
        yield Line(say("Judged by the draft, {operation} is complete.", operation=operation_id))
    else:
        yield _warning(
            say(
                "the draft does not pass {operation} ({state}). Edit it:",
                operation=operation_id,
                state=drafted.state,
            )
        )
        yield from (Line(problem, indent=2) for problem in drafted.problems)
    if drafted.listed:
        yield _warning(
            say(
                "no input explains {effects}, so the draft fits only this run. Try --input.",
                effects=", ".join(drafted.listed),
            )
        )
    if (output.parent if output else Path.cwd()).resolve() != drafted.folder.resolve():
        yield _warning(say("its paths are relative to {folder}: keep it there.", folder=drafted.folder))
    yield Line(
        say(
            "It enshrines whatever that run did. Check its {count} `# review:` comments.",
            count=drafted.guesses,
        )
    )


def _warning(text: Phrase) -> Line:
    return Line(text, "warning: ", "partial")
