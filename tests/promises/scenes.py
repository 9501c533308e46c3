"""Plays one scene of the scripts, for the recorder and the test alike."""

import json

from tests.promises import python_script, shell_script
from tests.promises.client import Client
from tests.promises.containment import growing
from tests.promises.surface import surface

SCENES = {scene.__name__: scene for scene in (surface, *shell_script.SCENES, *python_script.SCENES)}


def play(name, release):
    """The current folder must be empty."""
    client = Client(release)
    answers = SCENES[name](client)
    return json.loads(json.dumps({"answers": answers, "used": growing(client.used)}))
