"""`begin`, `verify`, `run`, `demo` and `schema`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from reread.cli import shared
from reread.cli.naming import complete_run, only_open_run
from reread.cli.output import print_json, print_lines, show
from reread.cli.shared import Pairs

if TYPE_CHECKING:
    from reread.run.context import Context
    from reread.run.session import Session


@click.command(epilog="Example: reread begin contract.yaml --set month=2026-12")
@click.argument("contract", type=click.Path())
@shared.operation_option
@shared.values
@shared.new
@shared.lang
@shared.json_flag
def begin(contract: str, operation_id: str | None, values: Pairs, new: bool, as_json: bool) -> None:
    """Seal a contract, take the baseline, and print the operation id.

    Run it before the agent starts, and give the agent the id.
    """
    with shared.working() as context:
        session = _begin(context, contract, operation_id, values, new)
    if as_json:
        from reread.report.data import FORMAT

        journal = session.journal()
        warnings = [str(warning) for warning in journal.seal.warnings]
        began = journal.begun.values["began_at"]
        print_json(
            {"format": FORMAT, "operation_id": session.operation_id, "began_at": began, "warnings": warnings}
        )
    else:
        print(session.operation_id)


@click.command(epilog="Example: reread verify op-42 --job import=8841")
@click.argument("operation", metavar="[OP]", required=False, shell_complete=complete_run)
@shared.jobs
@shared.no_wait
@click.option(
    "--contract", type=click.Path(), help="Judge after the fact, with no baseline. It is never complete."
)
@click.option("--operation-id", metavar="ID", help="With --contract: the id that the records carry.")
@shared.values
@shared.lang
@shared.json_flag
def verify(
    operation: str | None,
    jobs: Pairs,
    no_wait: bool,
    contract: str | None,
    operation_id: str | None,
    values: Pairs,
    as_json: bool,
) -> int:
    """Reread the systems, and say what is true and what to do next."""
    from reread.report.reports import Report

    if contract is not None:
        from reread.run.afterwards import verify_afterwards

        if operation is not None:
            raise click.UsageError(
                "give a run's id or --contract, not both. With --contract, use --operation-id."
            )
        with shared.working() as context:
            result = verify_afterwards(context, contract, operation_id, dict(values), jobs, wait=not no_wait)
        return show(Report(result), as_json)
    if values:
        raise click.UsageError(
            "a run's --set values were sealed at `begin`. Here it goes only with --contract."
        )
    if operation and operation_id and operation != operation_id:
        raise click.UsageError("give one id. --operation-id is for --contract.")
    given = operation_id if operation is None else operation
    with shared.opened(only_open_run() if given is None else given) as session:
        session.note_jobs(jobs)
        result = session.verify(wait=not no_wait).result
    return show(Report(result), as_json)


@click.command(epilog="Example: reread run contract.yaml -- claude -p '{brief}'")
@click.argument("words", metavar="CONTRACT -- AGENT...", nargs=-1, type=click.UNPROCESSED)
@shared.operation_option
@shared.values
@shared.new
@click.option(
    "--resume",
    metavar="OP",
    shell_complete=complete_run,
    help="Run the agent again under this run's baseline, if it did nothing.",
)
@click.option(
    "--repair",
    "repairs",
    metavar="N",
    type=click.IntRange(0),
    default=0,
    help="While the result is partial, resume the agent's session with the plan, at most N times.",
)
@shared.timeout("the agent and its children")
@shared.no_wait
@shared.lang
@shared.json_flag
def run(
    words: tuple[str, ...],
    operation_id: str | None,
    values: Pairs,
    new: bool,
    resume: str | None,
    repairs: int,
    timeout: float | None,
    no_wait: bool,
    as_json: bool,
) -> int:
    """Begin, run the agent, and verify.

    The agent gets REREAD_OPERATION_ID. In its arguments, {operation_id} is replaced by the id, and {brief} by
    the task, the id and the required state in words.
    """
    from reread.report.reports import Report
    from reread.run.agents import running as agents

    argv = words if resume else words[1:]
    output = sys.stderr if as_json else None
    agent = agents.Agent(argv=argv, timeout=timeout, output=output, wait=not no_wait, repairs=repairs)
    if resume and (operation_id or values or new):
        raise click.UsageError("--resume keeps the run's id, values and baseline.")
    if argv or not resume:
        agents.check_startable(argv)
    if resume:
        with shared.opened(resume) as session:
            result = agents.resume(session, agent).result
    else:
        with shared.working() as context:
            result = agents.run_first(_begin(context, words[0], operation_id, values, new), agent).result
    return show(Report(result), as_json)


@click.command(epilog="Example: reread demo --keep playground")
@click.option(
    "--keep",
    metavar="FOLDER",
    type=click.Path(path_type=Path),
    help="Work in this new folder, and leave it there.",
)
@shared.json_flag
def demo(keep: Path | None, as_json: bool) -> None:
    """Watch an agent fall short, and reread catch and repair it.

    It needs no account and no network.
    """
    from reread.cli.demo import show_demo

    show_demo(keep, as_json)


@click.command(epilog="Example: reread schema > reread.schema.json")
@click.option("--record", is_flag=True, help="Print the schema of the acceptance record instead.")
@shared.json_flag
def schema(record: bool, as_json: bool) -> None:
    """Print the contract's JSON Schema, for editors."""
    import json

    from reread.contract.schema import contract_schema
    from reread.report.record.as_json import record_schema

    print(json.dumps(record_schema() if record else contract_schema(), indent=None if as_json else 2))


def _begin(
    context: "Context", contract: str, operation_id: str | None, values: Pairs, new: bool
) -> "Session":
    from reread.report.lines import Line
    from reread.run.sealing import beginning
    from reread.run.session import Session

    session = Session(context, beginning.begin(context, contract, operation_id, dict(values), new))
    context.progress.pause()
    print_lines((Line(each, "warning: ", "partial") for each in session.journal().seal.warnings), aside=True)
    return session
