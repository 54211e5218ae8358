"""The `earful` command. Each subcommand is imported only when it is used, to start quickly."""

import importlib
import logging
import os
import signal
import sys
from pathlib import Path

import click

from earful.cli.common.logs import configure_logging
from earful.errors import EarfulError

# In the order that help lists them.
COMMANDS = (
    "demo analyze import themes report changes topics export sql status rejects erase labels "
    "rescore retrain models "
    "init watch sources run collect worker scheduler web database train evaluate domains"
).split()


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module = "import_" if cmd_name == "import" else cmd_name
        command: click.Command = importlib.import_module(f"earful.cli.{module}").command
        return command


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
    # By default torch's threads spin while they wait, which is ruinous on a shared core.
    os.environ.setdefault("GOMP_SPINCOUNT", "3000")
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
