"""One file a subcommand. All printing lives here."""
