"""`geoleaf review`: look at a result, teach its model, rate plots and leave things out, in a browser."""

import webbrowser
from collections.abc import Sequence

from geoleaf.api.arguments import Made, as_models, as_path
from geoleaf.api.command import command, show
from geoleaf.core.events import Listener
from geoleaf.review_app.server import Review
from geoleaf.review_app.session import Session
from geoleaf.review_app.subjects import Actions, open_subject
from geoleaf.workflows.run import COMMANDS, run


@command
def review(
    folder: Made,
    *,
    model: Made | Sequence[Made] = (),
    port: int = 0,
    browser: bool = True,
    progress: Listener = show,
) -> Review:
    """Start a page, for this machine alone, on a run or a whole trial. It is served in the background.

    Args:
        folder: A run, or a trial's folder.
        model: The model that the run was scored with, unless that is a built-in one.
        port: The port to listen on. Unless given, any that is free.
        browser: Open the page in the browser.
        progress: A function to receive every event, in place of the warnings and progress bars.

    Returns:
        The running page, with its `url`.

    Example:
        >>> page = geoleaf.review("survey")
        >>> page.close()
    """
    subject = open_subject(as_path(folder, "folder"), as_models(model), Actions(COMMANDS, run))
    page = Review(Session(subject), port)
    if browser:
        webbrowser.open(page.url)
    return page
