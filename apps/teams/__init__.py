"""Users, teams, roles, invitations, API tokens and the audit log."""
