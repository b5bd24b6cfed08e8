"""Task presets, prompts, icons and the theme."""

from pathlib import Path

RESOURCES = Path(__file__).parent
