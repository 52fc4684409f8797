"""Where templates and static files are: at the top of a checkout, and inside this package in a wheel."""

from pathlib import Path

_PACKAGE = Path(__file__).parent
_ROOT = _PACKAGE if (_PACKAGE / "templates").is_dir() else _PACKAGE.parent
TEMPLATES_DIR, STATIC_DIR = _ROOT / "templates", _ROOT / "static"
