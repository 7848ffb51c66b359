"""Finding photos by person, date, folder and number of faces."""

from webapp.library.search.grammar import QueryError
from webapp.library.search.meaning import Search, condition, term_for, understand
from webapp.library.search.results import matching_files, originals
from webapp.library.search.suggestions import completions

__all__ = ["QueryError", "Search", "completions", "condition", "matching_files", "originals", "term_for", "understand"]
