"""Markdown, with the extensions of GitHub, MkDocs, Docusaurus, Jekyll and Hugo."""
