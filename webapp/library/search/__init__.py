"""Finding photos by person, date, folder and number of faces."""

from webapp.library.search.meaning import Search, condition, understand
from webapp.library.search.names import term_for
from webapp.library.search.results import matching_files
from webapp.library.search.suggestions import completions
from webapp.library.search.terms import QueryError, term_for_folder

__all__ = [
    "QueryError",
    "Search",
    "completions",
    "condition",
    "matching_files",
    "term_for",
    "term_for_folder",
    "understand",
]
