"""gymcore in Gymnasium's place, for this process and its children.

After `import gymcore.as_gymnasium as gym`, every `import gymnasium` gives gymcore.
`python -m gymcore.as_gymnasium script.py` does the same for a script that is left unchanged.
"""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

from gymcore import stand_in

if TYPE_CHECKING:
    from gymcore import *  # noqa: F403

_gymnasium = stand_in.install(
    "gymnasium", "1.4.0", ["gymcore"], Path(stand_in.__file__).with_name("_path")
)

if __name__ == "__main__":
    stand_in.run("gymcore.as_gymnasium")
else:
    sys.modules[__name__] = _gymnasium
