"""One file per baseline. Import them as `oddl.baselines`; the registry finds them by name."""

import sys

from oddl.moves import stand_in

sys.modules[__name__] = stand_in(__name__)  # `import baselines.mir` gives oddl.baselines.mir
