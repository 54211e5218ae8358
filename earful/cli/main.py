"""The `earful` command. Each subcommand is imported only when it is used, to start quickly."""

import ast
import gc
import importlib
import logging
import os
import signal
import sys
from pathlib import Path

import click

from earful.cli.common.logs import configure_logging
from earful.errors import EarfulError
from earful.model.cores import keep_idle_threads_quiet

# In the order that help lists them.
COMMANDS = (
    "demo analyze import imports themes changes brief alerts report topics export sql status "
    "rejects erase labels rescore retrain models "
    "init watch sources run collect worker scheduler web database train evaluate domains"
).split()


def _module(name: str) -> str:
    return "import_" if name == "import" else name


def summary(name: str) -> str:
    """The first paragraph of a command's help, read from its source since importing is slow."""
    module = ast.parse(Path(__file__).with_name(f"{_module(name)}.py").read_bytes())
    functions = (node for node in module.body if isinstance(node, ast.FunctionDef))
    # A command that is not a function is described by its module.
    command = next((function for function in functions if function.name == "command"), module)
    return (ast.get_docstring(command) or "").partition("\n\n")[0]


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        # Imports make many objects and no garbage, so collecting among them only costs time.
        gc.disable()
        command: click.Command = importlib.import_module(f"earful.cli.{_module(cmd_name)}").command
        gc.freeze()
        gc.enable()
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, summary(name)) for name in COMMANDS])


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="earful")
@click.option(
    "--config", type=click.Path(path_type=Path), help="Settings, instead of ./earful.toml."
)
@click.pass_context
def earful(context: click.Context, config: Path | None) -> None:
    """What people praise and complain about, aspect by aspect."""
    context.obj = config


def _fail(message: str, code: int = 1) -> None:
    logging.getLogger("earful").error("Error: %s", message)
    sys.exit(code)


def main() -> None:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    keep_idle_threads_quiet()
    sys.stdout.reconfigure(encoding="utf-8", errors="replace")  # type: ignore[union-attr]
    configure_logging()
    for number in (signal.SIGTERM, signal.SIGHUP):  # leave in order, stopping the embedded server
        if signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, lambda caught, _: sys.exit(128 + caught))
    try:
        earful(standalone_mode=False)
    except click.exceptions.NoArgsIsHelpError as error:
        click.echo(error.format_message())
    except click.ClickException as error:
        _fail(error.format_message(), error.exit_code)
    except click.Abort:
        sys.exit(130)
    except EarfulError as error:
        _fail(str(error))
    except UnicodeDecodeError as error:
        _fail(f"A file is not in {error.encoding}. Save it as UTF-8.")
    except OSError as error:
        _fail(f"{error.filename}: {error.strerror}." if error.filename else f"{error}.")
