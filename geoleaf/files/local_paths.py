"""Keeping the folders of the user's computer out of the pages and workbooks that they pass on."""

import re

_START = r"(?<![\w:/\\.~<-])(?:/|[A-Za-z]:[/\\]|\\\\|(?:~|\.\.?)[/\\])"
# A folder's name may hold spaces, but it neither ends in one nor runs over the end of a clause.
_FOLDER = r"""[^\s/\\"](?:(?:(?![,:;.'] )[^/\\"\n]){0,200}[^\s/\\"])?[/\\]+(?=\S)"""
_FOLDERS = re.compile(f"{_START}(?:{_FOLDER})+|(?<![\\w:/\\\\.~-])(?:~|\\.\\.)[/\\\\]")


def without_folders(text: str) -> str:
    """Cut each path in a text to its last name: `/home/ana/book.csv` becomes `book.csv`."""
    return _FOLDERS.sub("", text)
