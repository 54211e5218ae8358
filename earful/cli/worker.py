import click
from msgspec.structs import replace

from earful.cli.common.options import device_option, with_settings
from earful.cli.common.service import serve
from earful.config import Settings
from earful.types import Device
from earful.workers.scoring_roles import scoring_roles


@click.command("worker")
@device_option
@with_settings
def command(device: Device | None, settings: Settings) -> None:
    """Score and store comments from the broker. Start as many as the traffic needs."""
    serve(replace(settings, device=device or settings.device), scoring_roles)
