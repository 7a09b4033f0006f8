"""What a project's sessions remember: search by meaning and by keyword, and recall."""
