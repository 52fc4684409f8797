"""From an upload to a published report, and what each app adds on the way."""
