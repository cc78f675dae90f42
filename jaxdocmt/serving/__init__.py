"""The server: DeepL's and LibreTranslate's APIs, and a page for people."""
