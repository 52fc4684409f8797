"""The report, the timeline and the postmortem draft."""
