"""Recorded clusters with the right answers. The incidents double as demo data, so the package has them."""

from pathlib import Path

VERDICTS = Path(__file__).parent / "verdicts"
DEVICES = Path(__file__).parent / "devices"
INCIDENTS = Path(__file__).parents[2] / "apps" / "demo" / "incidents"
STAGES = sorted(path for path in INCIDENTS.glob("*/*") if path.is_dir())
CANARY = "canary-3f9d1c7e-do-not-store"
