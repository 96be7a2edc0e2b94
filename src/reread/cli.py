"""The `reread` command: its table of commands, and how every failure becomes an exit code."""

import gc
import importlib
import os
import signal
import sys
from typing import NoReturn

import click

from reread.console.click_language import (
    TranslatingContext,
    give_click_the_catalogue,
    in_english,
    translated_command,
    translated_error,
    translated_help,
)
from reread.console.credentials import CREDENTIALS_OPTION
from reread.console.options import add_language_option, usage_error
from reread.console.output import language, language_scope, print_failure, print_json
from reread.console.run_argument import TYPED_WORDS
from reread.model.errors import ContractError, RefusedError, RereadError, StoreError, suggest
from reread.model.limits import DEFAULT_LIMITS, Limits
from reread.model.phrases import Message, Phrase, message_of, say

# Each command and the module that defines it, as `--help` lists them. A module is imported only when needed.
SECTIONS = {
    "Start here": {
        "setup": "reread.features.setup.cli",
        "demo": "reread.demo.cli",
        "init": "reread.features.authoring.cli",
        "run": "reread.features.proposals.run_cli",
        "verify": "reread.features.verify.cli",
    },
    "From a sentence to a contract": {
        "describe": "reread.features.proposals.cli",
        "propose": "reread.features.proposals.cli",
        "approve": "reread.features.proposals.cli",
    },
    "When a run is not complete": {
        "plan": "reread.features.recovery.cli",
        "repair": "reread.features.recovery.cli",
        "restore": "reread.features.receipts.cli",
        "waive": "reread.features.decisions.cli",
        "amend": "reread.features.decisions.cli",
    },
    "Writing a contract": {
        "watch": "reread.features.authoring.cli",
        "draft": "reread.features.authoring.draft.cli",
        "doctor": "reread.features.authoring.cli",
        "test": "reread.features.authoring.cli",
        "schema": "reread.features.authoring.cli",
    },
    "Step by step, from a script": {
        "begin": "reread.features.verify.cli",
        "note": "reread.features.notes.cli",
        "gate": "reread.features.recovery.cli",
        "close": "reread.features.decisions.cli",
    },
    "Past runs": {
        "runs": "reread.features.history.cli",
        "diff": "reread.features.receipts.cli",
        "record": "reread.features.history.record.cli",
        "audit": "reread.features.history.cli",
        "prune": "reread.features.history.cli",
        "export": "reread.features.history.transfer_cli",
        "import": "reread.features.history.transfer_cli",
    },
    "Connecting other programs": {
        "hook": "reread.features.hooks.cli",
        "mcp": "reread.integrations.mcp.cli",
        "completion": "reread.console.completion",
    },
}
_MODULES = {name: module for section in SECTIONS.values() for name, module in section.items()}
# These commands may read a contract's sources, and so take `--credentials`.
_READING = (
    "init", "run", "verify", "plan", "repair", "restore", "waive", "amend", "watch", "draft", "doctor",
    "test", "begin", "note", "gate", "close", "diff", "audit",
)  # fmt: skip


class Commands(click.Group):
    """Loads a command when it is asked for, and gives it `--lang`."""

    context_class = TranslatingContext

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """`--lang` may go with `--help`, but not before a command: hooks know a command by its first word."""
        asks_for_help = args and args[0].startswith("-") and {*args} & {*ctx.help_option_names}
        return super().parse_args(ctx, ["--help"] if asks_for_help else args)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULES:
            return None
        defined = vars(importlib.import_module(_MODULES[cmd_name])).values()
        command = next(
            found for found in defined if isinstance(found, click.Command) and found.name == cmd_name
        )
        if cmd_name in _READING and CREDENTIALS_OPTION not in command.params:
            command.params.append(CREDENTIALS_OPTION)
        return add_language_option(command)

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args and args[0] not in _MODULES and not args[0].startswith("-") and not ctx.resilient_parsing:
            why = say(
                "there is no command {name}. {hint}", name=repr(args[0]), hint=suggest(args[0], _MODULES)
            )
            raise usage_error(why)
        ctx.meta[TYPED_WORDS] = list(args)
        return super().resolve_command(ctx, args)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, names in SECTIONS.items():
            commands = {name: self.get_command(ctx, name) for name in names}
            rows = [
                (f"{name:<10}", translated_command(command, ctx).get_short_help_str(66))
                for name, command in commands.items()
                if command
            ]
            with formatter.section(translated_help(title)):
                formatter.write_dl(rows)


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(package_name="reread", message="reread %(version)s")
def reread() -> None:
    """Check whether an agent really finished a task, by rereading the systems of record.

    New here? Run `reread setup` in the folder where your agent works, or `reread demo` to see it first.
    `reread COMMAND --help` has an example. Without OP, a command takes this folder's only open run.

    Exit codes: 0 complete, 10 partial, 11 unverified, 12 unexpected, 13 refused, 2 bad contract or usage.
    """


def main() -> NoReturn:
    """Run the command that this process was started with."""
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace")
    signal.signal(signal.SIGTERM, _interrupt)
    code = execute(sys.argv[1:])
    gc.freeze()  # Looking for cycles on the way out is wasted time.
    sys.exit(code)


def execute(arguments: list[str], limits: Limits = DEFAULT_LIMITS) -> int:
    """Run one command, and return its exit code."""
    own_arguments = arguments[: arguments.index("--")] if "--" in arguments else arguments
    with language_scope(own_arguments):
        if language() != "en":
            give_click_the_catalogue()
        try:
            code = reread.main(
                arguments, prog_name="reread", obj=limits, standalone_mode=False, windows_expand_args=False
            )
        except SystemExit as ended:  # how click ends a completion
            code = ended.code if isinstance(ended.code, int) else 1
        except (Exception, KeyboardInterrupt) as error:
            code = _report_failure(error, as_json="--json" in own_arguments)
    # An agent's host reads 2 from a hook as an order to block, and would obey it for ever.
    is_hook = next((word for word in arguments if not word.startswith("-")), None) == "hook"
    return 1 if is_hook and code == 2 else code or 0


def _report_failure(error: BaseException, *, as_json: bool) -> int:
    """Print the error in the reader's language, and as JSON in English. Returns the exit code."""
    if isinstance(error, click.ClickException):
        kind, code, message = "UsageError", 2, in_english(error)
        translated_error(error).show()
    else:
        kind, code, heading, why = _describe(error)
        print_failure(heading, why)
        message = str(why)
    if as_json:
        print_json({"format": 1, "error": {"kind": kind, "message": message}})
    return code


def _describe(error: BaseException) -> tuple[str, int, Phrase, Message]:
    """The error's kind in JSON, its exit code, and its heading and message for a person."""
    if isinstance(error, RefusedError):
        return "RefusedError", 13, say("refused: "), message_of(error)
    if isinstance(error, RereadError):
        kind = type(error).__name__ if isinstance(error, ContractError | StoreError) else "UsageError"
        return kind, 2, say("error: "), message_of(error)
    if isinstance(error, click.Abort | KeyboardInterrupt):
        return "Interrupted", 130, say("interrupted: "), say("nothing is lost: run the command again.")
    if isinstance(error, OSError):
        place = f": {error.filename}" if error.filename else ""
        return (
            "UsageError",
            2,
            say("error: "),
            say("{reason}{place}.", reason=error.strerror or error, place=place),
        )
    if os.environ.get("REREAD_DEBUG"):
        raise error
    # Its own message may quote a record or a credential.
    why = say(
        "{type}. This says nothing of the task. REREAD_DEBUG=1 shows where it happened.",
        type=type(error).__name__,
    )
    return "Bug", 1, say("bug in reread: "), why


def _interrupt(*_: object) -> NoReturn:
    raise KeyboardInterrupt("terminated")
