import click

from earful.cli.common.options import format_option, with_settings
from earful.cli.common.tables import write_rows, write_structs
from earful.cli.common.terminal import escape, note
from earful.config import Settings
from earful.insights.words import counted
from earful.learning.themes import update_themes
from earful.storage.database import open_database
from earful.storage.state import read_state
from earful.storage.write.imports import ImportSummary, list_imports, remove_import


@click.command("imports")
@click.option("--remove", type=int, metavar="ID", help="Delete the comments that this one added.")
@click.option("--yes", is_flag=True, help="Do not ask before removing.")
@format_option("table", "json", "csv")
@with_settings
def command(remove: int | None, yes: bool, form: str, settings: Settings) -> None:
    """List the imports that added comments, or remove a wrong one so that you can try again."""
    with open_database(settings) as engine:
        with engine.connect() as connection:
            state, imports = read_state(connection), list_imports(connection)
        if remove is not None:
            for one in (one for one in imports if one.id == remove and not yes):
                what = f"{counted(one.added, 'comment')} that {one.name} added to {one.source}"
                click.confirm(escape(f"Remove the {what}?"), abort=True, err=True)
            removed = remove_import(engine, remove)
            update_themes(engine, changed=removed)
            click.echo(f"Removed {counted(removed, 'comment')}.")
        elif form != "table":
            write_structs(ImportSummary, imports, form)
        elif rows := [
            [i.id, i.source, i.name, state.when(i.imported_at), i.added] for i in imports
        ]:
            write_rows(ImportSummary.__struct_fields__, rows)
        else:
            note("No import has added comments.")
