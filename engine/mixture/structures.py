"""Going away: use engine.families.gaussian.structures."""

from engine.families.gaussian.structures import *  # noqa: F403
