"""`sojourn show`"""

from sojourn.cli import options
from sojourn.cli.destination import check_destination
lazy from sojourn.cli import summary
lazy from sojourn.cli.models import load_hmm
lazy from sojourn.cli.writing import write_json, write_text


def show(
    model: options.ModelFile, output: options.Output = None, json: options.Json = False
) -> None:
    """Print a model's values."""
    check_destination(output, model)
    if json:
        write_json(summary.model_document(load_hmm(model)), output)
    else:
        write_text(summary.model_text(load_hmm(model)), output)
